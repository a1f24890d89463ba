package input

import (
	"fmt"
	"strings"
)

// Key is anything that goes down and comes up: a keyboard key, a mouse button,
// a gamepad button or a stick's direction. No event names a direction, or a
// modifier without its side: a [State] works those out. In text, such as a file of bindings, it is the name of
// its constant without "Key": "W", "Space", "MouseLeft", "PadA".
type Key uint8

// Keyboard keys are named after their place on a US keyboard, whatever the
// layout: for the characters that the user meant, read Text events. Gamepad
// buttons are named after their place on an Xbox pad. Journals store these
// numbers.
const (
	KeyA Key = iota + 1
	KeyB
	KeyC
	KeyD
	KeyE
	KeyF
	KeyG
	KeyH
	KeyI
	KeyJ
	KeyK
	KeyL
	KeyM
	KeyN
	KeyO
	KeyP
	KeyQ
	KeyR
	KeyS
	KeyT
	KeyU
	KeyV
	KeyW
	KeyX
	KeyY
	KeyZ
	Key0
	Key1
	Key2
	Key3
	Key4
	Key5
	Key6
	Key7
	Key8
	Key9
	KeyF1
	KeyF2
	KeyF3
	KeyF4
	KeyF5
	KeyF6
	KeyF7
	KeyF8
	KeyF9
	KeyF10
	KeyF11
	KeyF12
	KeyUp
	KeyDown
	KeyLeft
	KeyRight
	KeySpace
	KeyEnter
	KeyEscape
	KeyTab
	KeyBackspace
	KeyInsert
	KeyDelete
	KeyHome
	KeyEnd
	KeyPageUp
	KeyPageDown
	KeyShiftLeft
	KeyShiftRight
	KeyControlLeft
	KeyControlRight
	KeyAltLeft
	KeyAltRight
	KeyMetaLeft
	KeyMetaRight
	KeyCapsLock
	KeyNumLock
	KeyScrollLock
	KeyPrintScreen
	KeyPause
	KeyContextMenu
	KeyBackquote
	KeyMinus
	KeyEqual
	KeyBracketLeft
	KeyBracketRight
	KeyBackslash
	KeyIntlBackslash
	KeySemicolon
	KeyQuote
	KeyComma
	KeyPeriod
	KeySlash
	KeyNumpad0
	KeyNumpad1
	KeyNumpad2
	KeyNumpad3
	KeyNumpad4
	KeyNumpad5
	KeyNumpad6
	KeyNumpad7
	KeyNumpad8
	KeyNumpad9
	KeyNumpadAdd
	KeyNumpadSubtract
	KeyNumpadMultiply
	KeyNumpadDivide
	KeyNumpadDecimal
	KeyNumpadEnter
	KeyNumpadEqual

	MouseLeft
	MouseMiddle
	MouseRight
	MouseBack
	MouseForward

	PadA
	PadB
	PadX
	PadY
	PadLeftBumper
	PadRightBumper
	PadLeftTrigger
	PadRightTrigger
	PadBack
	PadStart
	PadLeftStick
	PadRightStick
	PadUp
	PadDown
	PadLeft
	PadRight
	PadHome

	// A stick's direction is down while the stick is pushed over half way.
	LeftStickLeft
	LeftStickRight
	LeftStickUp
	LeftStickDown
	RightStickLeft
	RightStickRight
	RightStickUp
	RightStickDown

	// Each of these is down while its left or its right key is.
	KeyShift
	KeyControl
	KeyAlt
	KeyMeta

	keyCount
)

var keyNames = strings.Fields(`None
	A B C D E F G H I J K L M N O P Q R S T U V W X Y Z 0 1 2 3 4 5 6 7 8 9 F1 F2 F3 F4 F5 F6 F7 F8 F9
	F10 F11 F12 Up Down Left Right Space Enter Escape Tab Backspace Insert Delete Home End PageUp
	PageDown ShiftLeft ShiftRight ControlLeft ControlRight AltLeft AltRight MetaLeft MetaRight CapsLock
	NumLock ScrollLock PrintScreen Pause ContextMenu Backquote Minus Equal BracketLeft BracketRight
	Backslash IntlBackslash Semicolon Quote Comma Period Slash Numpad0 Numpad1 Numpad2 Numpad3 Numpad4
	Numpad5 Numpad6 Numpad7 Numpad8 Numpad9 NumpadAdd NumpadSubtract NumpadMultiply NumpadDivide
	NumpadDecimal NumpadEnter NumpadEqual MouseLeft MouseMiddle MouseRight MouseBack MouseForward PadA
	PadB PadX PadY PadLeftBumper PadRightBumper PadLeftTrigger PadRightTrigger PadBack PadStart
	PadLeftStick PadRightStick PadUp PadDown PadLeft PadRight PadHome LeftStickLeft LeftStickRight
	LeftStickUp LeftStickDown RightStickLeft RightStickRight RightStickUp RightStickDown Shift Control Alt Meta`)

// IsMouse reports whether k is a mouse button.
func (k Key) IsMouse() bool { return k >= MouseLeft && k <= MouseForward }

// IsPad reports whether k is a gamepad button, or a direction of a stick.
func (k Key) IsPad() bool { return k >= PadA && k <= RightStickDown }

func (k Key) valid() bool { return k > 0 && k < keyCount }

func (k Key) String() string {
	if k < keyCount {
		return keyNames[k]
	}
	return fmt.Sprintf("Key(%d)", uint8(k))
}
