package input

import (
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

// State is what the events so far add up to. The zero value has nothing held.
// It is a plain value, so it can be copied, compared and hashed.
type State struct {
	Mouse  geom.Vec // pixels from the top left of the picture
	Wheel  geom.Vec // notches turned in the last Update
	Size   geom.Vec // of the picture; zero until the first Resize
	Closed bool

	held              [MaxPads]keySet // the keyboard and the mouse share entry 0
	pressed, released keySet
	axes              [MaxPads][axisCount]float32
	connected         [MaxPads]bool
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

func (s *State) begin() { s.pressed, s.released, s.Wheel = keySet{}, keySet{}, geom.Vec{} }

// apply ignores events that name no real key, pad or axis.
func (s *State) apply(e *Event) {
	if e.Pad >= MaxPads {
		return
	}
	switch e.Kind {
	case Press, Release:
		s.set(e.Key, e.Pad, e.Kind == Press)
		if e.Key.IsMouse() {
			s.Mouse = e.Pos
		}
	case Move:
		s.Mouse = e.Pos
	case Wheel:
		s.Wheel = s.Wheel.Add(e.Delta)
	case Tilt:
		if e.Axis < axisCount && geom.Finite(e.Value) {
			s.axes[e.Pad][e.Axis] = min(max(e.Value, -1), 1)
		}
	case Connect:
		s.connected[e.Pad] = true
	case Disconnect:
		s.connected[e.Pad], s.axes[e.Pad] = false, [axisCount]float32{}
		for k := PadA; k <= PadHome; k++ {
			s.set(k, e.Pad, false)
		}
	case Resize:
		s.Size = e.Size
	case Close:
		s.Closed = true
	}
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
