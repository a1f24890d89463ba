package physics

import "fmt"

// Part names one shape of a body. Shapes are numbered from 0 in the order
// added, and keep their numbers when others are removed.
type Part struct {
	Body  Body
	Shape int
}

// AddShape gives a body another shape, and returns its number.
func (w *World) AddShape(h Body, s Shape) (int, error) {
	id, b, err := w.find("AddShape", h)
	if err != nil {
		return 0, err
	}
	w.hulls = w.hulls[:0]
	if err := w.stageShape(&s, b.kind); err != nil {
		return 0, fmt.Errorf("physics: AddShape: %w", err)
	}
	w.attachShapes(id, []Shape{s})
	w.reshape(id)
	return int(b.nextShape - 1), nil
}

// A partIndex finds the first shape of each of a body's parts. A part's shapes follow each other in the body's list.
type partIndex map[int32]int32

// firstOf returns the first shape of a body's part, or 0. A level of many tiles gets an index when it first needs one.
func (w *World) firstOf(bodyID, number int32) int32 {
	const few = 32
	b, index := w.body(bodyID), w.indexes[bodyID]
	if b.nextShape <= few {
		id := b.shapes
		for id != 0 && w.shape(id).number != number {
			id = w.shape(id).next
		}
		return id
	}
	if index == nil {
		index = partIndex{}
		for id := b.shapes; id != 0; id = w.shape(id).next {
			if number := w.shape(id).number; index[number] == 0 {
				index[number] = id
			}
		}
		w.indexes[bodyID] = index
	}
	return index[number]
}

// changePart ends all a part's pairs, and then calls change for each of its shapes. It returns the body.
func (w *World) changePart(op string, part Part, change func(shape int32)) (int32, error) {
	id, b, err := w.find(op, part.Body)
	if err != nil {
		return 0, err
	}
	number := int32(part.Shape)
	next := w.firstOf(id, number)
	if next == 0 || int(number) != part.Shape {
		return 0, fmt.Errorf("physics: %s: shape %d of body %d: %w", op, part.Shape, id, ErrStale)
	}
	for pairID := range walk(b.pairs, w.pairEdge) {
		for _, s := range w.pair(pairID).shapes {
			if s := w.shape(s); s.body == id && s.number == number {
				w.breakPair(pairID)
			}
		}
	}
	for next != 0 && w.shape(next).number == number {
		shape := next
		next = w.shape(shape).next
		change(shape)
	}
	return id, nil
}

// RemoveShape takes a shape from its body.
func (w *World) RemoveShape(part Part) error {
	id, err := w.changePart("RemoveShape", part, w.dropShape)
	if err != nil {
		return err
	}
	delete(w.indexes[id], int32(part.Shape))
	w.refit()
	w.reshape(id)
	return nil
}

// SetFilter changes what a shape meets. Its contacts end, and those that the
// new filter allows begin again, in the next step.
func (w *World) SetFilter(part Part, filter Filter) error {
	_, err := w.changePart("SetFilter", part, func(id int32) {
		w.shape(id).filter = filter
		w.forgetPairs(id)
	})
	return err
}

// forgetPairs makes the next step seek all of a shape's pairs, as if it were new.
func (w *World) forgetPairs(id int32) {
	s := w.shape(id)
	w.layer(s).Forget(id)
	w.layer(s).note(s)
}
