package input

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/geom"
)

// Kind says what happened, and so which fields of an [Event] are set.
type Kind uint8

// The kinds of event.
const (
	Press      Kind = iota + 1 // Key went down; Pos for a mouse button, Pad for a gamepad's
	Release                    // Key came up; fields as for Press
	Text                       // Rune was typed, after the keyboard layout and with repeats
	Move                       // the mouse moved by Delta to Pos
	Wheel                      // the wheel turned by Delta notches, with the mouse at Pos
	Tilt                       // Axis of Pad moved to Value
	Connect                    // Pad was plugged in
	Disconnect                 // Pad was unplugged
	Resize                     // the window's picture is now Size pixels
	Close                      // the user closed the window
	Focus                      // the window has the keyboard again
	Blur                       // the window has lost the keyboard, so every key counts as up
	TouchStart                 // the finger numbered Pad came down at Pos
	TouchMove                  // it moved to Pos
	TouchEnd                   // it lifted, at Pos
)

var kindNames = [...]string{
	"None", "Press", "Release", "Text", "Move", "Wheel", "Tilt", "Connect", "Disconnect", "Resize", "Close",
	"Focus", "Blur", "TouchStart", "TouchMove", "TouchEnd",
}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// Axis is an analogue control of a gamepad.
type Axis uint8

// Sticks run from -1 to 1, rightward and downward. Triggers run from 0 to 1.
const (
	LeftX Axis = iota
	LeftY
	RightX
	RightY
	LeftTrigger
	RightTrigger

	axisCount
)

// The numbers of gamepads, fingers and players at one machine are below these.
const (
	MaxPads    = 8
	MaxFingers = 10
	MaxPlayers = MaxPads
)

// Event is one thing that the player did. It is a plain value.
type Event struct {
	Kind  Kind
	Key   Key
	Pad   uint8 // a pad keeps its number until it is unplugged, and a finger until it lifts
	Axis  Axis
	Rune  rune
	Value float32
	Pos   geom.Vec // pixels from the top left of the picture
	Delta geom.Vec // the wheel's positive Y is away from the user
	Size  geom.Vec

	// Arrived is when the program first saw the event, on the clock of [Now].
	// It is recorded, so a replay sees the original value.
	Arrived time.Duration
}

// Now reads the monotonic clock that stamps events. It starts with the process, and is finer than time.Now on Windows.
func Now() time.Duration { return pipeline.Clock() }
