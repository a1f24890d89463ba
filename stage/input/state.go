package input

import (
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

// State is what the events so far add up to. The zero value has nothing held.
// It is a plain value, so it can be copied, compared and hashed.
type State struct {
	Mouse   geom.Vec // pixels from the top left of the picture
	Wheel   geom.Vec // notches turned in the last Update
	Motion  geom.Vec // how far the mouse moved in the last Update
	Size    geom.Vec // of the picture; zero until the first Resize
	Closed  bool
	Blurred bool // another window has the keyboard

	held              [MaxPads]keySet // the keyboard and the mouse share entry 0
	pressed, released keySet
	axes              [MaxPads][axisCount]float32
	connected         [MaxPads]bool
	fingers           [MaxFingers]Touch
}

// Touch is what one finger is doing.
type Touch struct {
	Pos, Start        geom.Vec // where it is or last was, and where it came down
	Held              bool
	Pressed, Released bool // in the last Update; a quick tap sets both
}

// keySet has a bit for each Key.
type keySet [4]uint64

func (s *keySet) add(k Key)      { s[k/64] |= 1 << (k % 64) }
func (s *keySet) remove(k Key)   { s[k/64] &^= 1 << (k % 64) }
func (s *keySet) has(k Key) bool { return s[k/64]&(1<<(k%64)) != 0 }

// Update takes in one frame's events. Call it every frame, even with none, so
// that Pressed, Released and Wheel last for one frame.
func (s *State) Update(events []Event) {
	s.begin()
	for i := range events {
		s.apply(&events[i])
	}
}

func (s *State) begin() {
	s.pressed, s.released, s.Wheel, s.Motion = keySet{}, keySet{}, geom.Vec{}, geom.Vec{}
	for i := range s.fingers {
		s.fingers[i].Pressed, s.fingers[i].Released = false, false
	}
}

// apply ignores events that name no real key, pad or axis.
func (s *State) apply(e *Event) {
	if e.Kind >= TouchStart && e.Kind <= TouchEnd && e.Pad < MaxFingers {
		s.fingers[e.Pad].apply(e)
	}
	if e.Pad >= MaxPads {
		return
	}
	switch e.Kind {
	case Press, Release:
		s.set(e.Key, e.Pad, e.Kind == Press)
		if e.Key.IsMouse() {
			s.Mouse = e.Pos
		} else if e.Key >= KeyShiftLeft && e.Key <= KeyMetaRight {
			pair := (e.Key - KeyShiftLeft) / 2
			s.set(KeyShift+pair, 0, s.Held(KeyShiftLeft+2*pair) || s.Held(KeyShiftRight+2*pair))
		}
	case Move:
		s.Mouse, s.Motion = e.Pos, s.Motion.Add(e.Delta)
	case Wheel:
		s.Wheel = s.Wheel.Add(e.Delta)
	case Tilt:
		if e.Axis < axisCount && geom.Finite(e.Value) {
			s.axes[e.Pad][e.Axis] = min(max(e.Value, -1), 1)
			s.tilt(e.Pad, e.Axis)
		}
	case Connect:
		s.connected[e.Pad] = true
	case Disconnect:
		s.connected[e.Pad], s.axes[e.Pad] = false, [axisCount]float32{}
		for k := PadA; k.IsPad(); k++ {
			s.set(k, e.Pad, false)
		}
	case Resize:
		s.Size = e.Size
	case Close:
		s.Closed = true
	case Focus, Blur:
		s.Blurred = e.Kind == Blur
		for k := KeyA; k < keyCount && s.Blurred; k++ {
			if !k.IsPad() && !k.IsMouse() {
				s.set(k, 0, false)
			}
		}
	}
}

func (t *Touch) apply(e *Event) {
	switch t.Pos = e.Pos; e.Kind {
	case TouchStart:
		t.Start, t.Held, t.Pressed = e.Pos, true, true
	case TouchEnd:
		t.Held, t.Released = false, t.Released || t.Held
	}
}

// A direction goes down further out than it comes up, so that a stick held near the line does not chatter.
const stickDown, stickUp = 0.5, 0.4

// tilt updates the two directions of an axis.
func (s *State) tilt(pad uint8, a Axis) {
	if a >= LeftTrigger { // A trigger reports its own button.
		return
	}
	for side := range Key(2) {
		k := LeftStickLeft + 2*Key(a) + side
		push, _ := s.push(pad, k)
		s.set(k, pad, push >= stickDown || push >= stickUp && s.held[pad].has(k))
	}
}

// push is how far a stick is pushed in a direction, or a trigger is pulled. It is negative for the other direction.
func (s *State) push(pad uint8, k Key) (amount float32, analogue bool) {
	switch {
	case k == PadLeftTrigger || k == PadRightTrigger:
		return s.axes[pad][LeftTrigger+Axis(k-PadLeftTrigger)], true
	case k < LeftStickLeft || k > RightStickDown:
		return 0, false
	case (k-LeftStickLeft)%2 == 0:
		return -s.axes[pad][(k-LeftStickLeft)/2], true
	}
	return s.axes[pad][(k-LeftStickLeft)/2], true
}

func (s *State) set(k Key, pad uint8, down bool) {
	if !k.IsPad() {
		pad = 0
	}
	switch held := &s.held[pad]; {
	case !k.valid() || held.has(k) == down:
	case down:
		held.add(k)
		s.pressed.add(k)
	default:
		held.remove(k)
		s.released.add(k)
	}
}

// Held reports whether k is down. A gamepad button counts on any pad.
func (s *State) Held(k Key) bool {
	return slices.ContainsFunc(s.held[:], func(held keySet) bool { return held.has(k) })
}

// Pressed reports whether k went down in the last Update, even if it came up again.
func (s *State) Pressed(k Key) bool { return s.pressed.has(k) }

// AnyPressed returns a key that went down in the last Update, as a menu of bindings needs.
func (s *State) AnyPressed() (Key, bool) {
	for k := KeyA; k < keyCount; k++ {
		if s.pressed.has(k) {
			return k, true
		}
	}
	return 0, false
}

// Touch returns the state of one finger. The first to come down is 0.
func (s *State) Touch(finger uint8) Touch {
	if finger >= MaxFingers {
		return Touch{}
	}
	return s.fingers[finger]
}

// Released reports whether k came up in the last Update.
func (s *State) Released(k Key) bool { return s.released.has(k) }

// Connected reports whether a gamepad has the given number.
func (s *State) Connected(pad uint8) bool { return pad < MaxPads && s.connected[pad] }

// PadHeld reports whether k is down on one gamepad.
func (s *State) PadHeld(pad uint8, k Key) bool {
	return pad < MaxPads && k.IsPad() && s.held[pad].has(k)
}

// Axis returns the position of a gamepad's stick or trigger.
func (s *State) Axis(pad uint8, a Axis) float32 {
	if pad >= MaxPads || a >= axisCount {
		return 0
	}
	return s.axes[pad][a]
}
