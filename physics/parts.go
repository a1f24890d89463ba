package physics

import (
	"fmt"
	"iter"
)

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
	if err := w.hulls.add(&s, b.kind); err != nil {
		return 0, fmt.Errorf("physics: AddShape: %w", err)
	}
	w.attachShapes(id, w.hulls, []Shape{s}, b.nextShape)
	w.reshape(id)
	return int(b.nextShape - 1), nil
}

// SetShape puts another shape in a part's place, under the same number. The old one's contacts end.
func (w *World) SetShape(part Part, s Shape) error {
	id, first, err := w.findPart("SetShape", part)
	if err != nil {
		return err
	}
	w.hulls = w.hulls[:0]
	if err := w.hulls.add(&s, w.body(id).kind); err != nil {
		return fmt.Errorf("physics: SetShape: %w", err)
	}
	w.changePart(first, w.dropShape)
	w.attachShapes(id, w.hulls, []Shape{s}, int32(part.Shape))
	w.reshape(id)
	return nil
}

// RemoveShape takes a shape from its body.
func (w *World) RemoveShape(part Part) error {
	id, first, err := w.findPart("RemoveShape", part)
	if err != nil {
		return err
	}
	w.changePart(first, w.dropShape)
	delete(w.indexes[id], int32(part.Shape))
	w.refit()
	w.reshape(id)
	return nil
}

// SetFilter changes what a shape meets. Its contacts end, and those that the
// new filter allows begin again, in the next step.
func (w *World) SetFilter(part Part, filter Filter) error {
	_, first, err := w.findPart("SetFilter", part)
	if err == nil {
		w.changePart(first, func(id int32) {
			w.shapes.edit(id).filter = filter
			w.forgetPairs(id)
		})
	}
	return err
}

// forgetPairs makes the next step seek all of a shape's pairs, as if it were new.
func (sp *space) forgetPairs(id int32) {
	if s := sp.shape(id); !sp.body(s.body).disabled {
		sp.layer(s).Forget(id)
		sp.layer(s).note(s)
	}
}

// changePart ends all a part's pairs, and then calls change for each of its hulls.
func (sp *space) changePart(first int32, change func(shape int32)) {
	for id := range sp.pairsOf(first) {
		sp.breakPair(id)
	}
	for id := range sp.hullsOf(first) {
		change(id)
	}
}

// hullsOf yields the shapes of a part, which follow each other in the body's list. The loop may remove the one that it is given.
func (g *graph) hullsOf(first int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for id, number := first, g.shape(first).number; id != 0 && g.shape(id).number == number; {
			next := g.shape(id).next
			if !yield(id) {
				return
			}
			id = next
		}
	}
}

// pairsOf yields the pairs of a part. The loop may remove the one that it is given.
func (g *graph) pairsOf(first int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		body, number := g.shape(first).body, g.shape(first).number
		for id := range walk(g.body(body).pairs, g.pairEdge) {
			if p := g.pair(id); g.shape(p.shapes[p.sideOf(body)]).number == number && !yield(id) {
				return
			}
		}
	}
}

// findPart returns a part's body and its first shape. It may change the index.
func (g *graph) findPart(op string, part Part) (body, first int32, err error) {
	if body, _, err = g.find(op, part.Body); err != nil {
		return 0, 0, err
	}
	if first = g.firstOf(body, part.Shape); first == 0 {
		return 0, 0, errNoPart(op, part, body)
	}
	return body, first, nil
}

func errNoPart(op string, part Part, body int32) error {
	return fmt.Errorf("physics: %s: shape %d of body %d: %w", op, part.Shape, body, ErrStale)
}

// A partIndex finds the first shape of each of a body's parts. It is only a hint, since a restore leaves it as it was.
type partIndex map[int32]int32

// scanFor returns the first shape of a body's part, or 0.
func (g *graph) scanFor(b *body, number int) int32 {
	for id, s := range g.shapesOf(b) {
		if int(s.number) == number {
			return id
		}
	}
	return 0
}

// firstOf is scanFor, but a level of many tiles gets an index when it first needs one.
func (g *graph) firstOf(bodyID int32, number int) int32 {
	const few = 32
	b, index := g.body(bodyID), g.indexes[bodyID]
	if b.nextShape <= few {
		return g.scanFor(b, number)
	}
	if id := index[int32(number)]; g.shapes.used.Has(id) {
		if s := g.shape(id); s.body == bodyID && int(s.number) == number && (b.shapes == id || g.shape(s.previous).number != s.number) {
			return id
		}
	}
	first := g.scanFor(b, number)
	if first != 0 {
		index = partIndex{}
		for id, s := range g.shapesOf(b) {
			if index[s.number] == 0 {
				index[s.number] = id
			}
		}
		g.indexes[bodyID] = index
	}
	return first
}
