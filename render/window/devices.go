package window

import (
	"math"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// keyboard maps Ebitengine's keys to ours, by name. Those that we lack, or that stand for both of a pair, are 0.
var keyboard = func() (keys [ebiten.KeyMax + 1]input.Key) {
	for k := range keys {
		if key, _ := input.ParseKey(ebiten.Key(k).String()); key < input.MouseLeft {
			keys[k] = key
		}
	}
	return keys
}()

// Both packages list mouse buttons, gamepad buttons and sticks in the same order.
const (
	mouseButtons = int(input.MouseForward-input.MouseLeft) + 1
	padButtons   = int(input.PadHome-input.PadA) + 1
	padAxes      = int(input.RightTrigger) + 1
)

// deadZone is how far a stick may drift from its middle, or a trigger from rest, unreported.
const deadZone = 0.05

// padState is one reading of a gamepad.
type padState struct {
	connected bool
	buttons   [padButtons]bool
	axes      [padAxes]float32
}

// devices turns the states that Ebitengine gives once a refresh into events.
type devices struct {
	events []input.Event // not yet posted
	now    time.Duration

	held    [math.MaxUint8 + 1]bool
	mouse   geom.Vec
	blurred bool
	settled bool // unset while a change in the mouse's place may not be the user's doing
	fingers [input.MaxFingers]touch
	pads    [input.MaxPads]padState
	padIDs  [input.MaxPads]ebiten.GamepadID

	runes    []rune
	touchIDs []ebiten.TouchID
	touches  []touch
	ids      []ebiten.GamepadID
}

func (d *devices) add(e input.Event) {
	e.Arrived = d.now
	// While the pipeline takes nothing, only the newest of a run of movements is worth keeping.
	if last := len(d.events) - 1; e.Kind == input.Move && last >= 0 && d.events[last].Kind == input.Move {
		d.events, e.Delta = d.events[:last], e.Delta.Add(d.events[last].Delta)
	}
	d.events = append(d.events, e)
}

// poll reads every device. Within one refresh the true order is not known, so
// modifiers go down first and come up last, and the mouse moves before it clicks.
func (d *devices) poll() {
	focused := ebiten.IsFocused()
	if focused && d.blurred {
		d.add(input.Event{Kind: input.Focus})
	}
	d.pollMouse()
	var lateReleases [8]input.Key
	late := lateReleases[:0]
	for _, modifiers := range []bool{true, false} {
		for k, key := range keyboard {
			if key == 0 || modifiers != (key >= input.KeyShiftLeft && key <= input.KeyMetaRight) {
				continue
			}
			if d.press(input.Event{Key: key}, inpututil.IsKeyJustPressed(ebiten.Key(k)), inpututil.IsKeyJustReleased(ebiten.Key(k)), ebiten.IsKeyPressed(ebiten.Key(k))) {
				if modifiers {
					late = append(late, key)
				} else {
					d.set(input.Event{Key: key}, false)
				}
			}
		}
	}
	d.runes = ebiten.AppendInputChars(d.runes[:0])
	for _, r := range d.runes {
		d.add(input.Event{Kind: input.Text, Rune: r})
	}
	for i := range mouseButtons {
		b, e := ebiten.MouseButton(i), input.Event{Key: input.MouseLeft + input.Key(i), Pos: d.mouse}
		if d.press(e, inpututil.IsMouseButtonJustPressed(b), inpututil.IsMouseButtonJustReleased(b), ebiten.IsMouseButtonPressed(b)) {
			d.set(e, false)
		}
	}
	if x, y := ebiten.Wheel(); x != 0 || y != 0 {
		d.add(input.Event{Kind: input.Wheel, Pos: d.mouse, Delta: geom.V(float32(x), float32(y))})
	}
	for _, key := range late {
		d.set(input.Event{Key: key}, false)
	}
	d.pollTouches()
	d.pollPads()
	if !focused && !d.blurred {
		d.add(input.Event{Kind: input.Blur})
	}
	d.blurred = !focused
}

func (d *devices) pollMouse() {
	x, y := ebiten.CursorPositionF()
	if pos := geom.V(float32(x), float32(y)); pos != d.mouse && pos.Finite() {
		e := input.Event{Kind: input.Move, Pos: pos}
		if d.settled {
			e.Delta = pos.Sub(d.mouse)
		}
		d.mouse = pos
		d.add(e)
	}
	d.settled = true
}

// press reports a key's going down, and returns whether it has come up after that.
// A tap within one refresh thus gives both events.
func (d *devices) press(e input.Event, pressed, released, down bool) (up bool) {
	if pressed && d.held[e.Key] { // it came up and went down again
		d.set(e, false)
		released = false
	}
	if pressed || down && !released {
		d.set(e, true)
	}
	return d.held[e.Key] && (released || !down)
}

func (d *devices) set(e input.Event, down bool) {
	if d.held[e.Key] != down {
		d.held[e.Key] = down
		e.Kind = edge(down)
		d.add(e)
	}
}

func edge(down bool) input.Kind {
	if down {
		return input.Press
	}
	return input.Release
}

func (d *devices) pollPads() {
	d.ids = ebiten.AppendGamepadIDs(d.ids[:0])
	for slot := range d.pads {
		if i := slices.Index(d.ids, d.padIDs[slot]); d.pads[slot].connected && i >= 0 {
			d.updatePad(slot, readPad(d.ids[i]))
			d.ids = slices.Delete(d.ids, i, i+1)
		} else {
			d.updatePad(slot, padState{})
		}
	}
	for _, id := range d.ids { // those that are new
		if slot := slices.IndexFunc(d.pads[:], func(p padState) bool { return !p.connected }); slot >= 0 {
			d.padIDs[slot] = id
			d.updatePad(slot, readPad(id))
		}
	}
}

// readPad takes the buttons and sticks of a pad whose layout is unknown in the order that it gives them.
func readPad(id ebiten.GamepadID) padState {
	pad, known := padState{connected: true}, ebiten.IsStandardGamepadLayoutAvailable(id)
	for i := range pad.buttons {
		pad.buttons[i] = ebiten.IsStandardGamepadButtonPressed(id, ebiten.StandardGamepadButton(i)) ||
			!known && ebiten.IsGamepadButtonPressed(id, ebiten.GamepadButton(i))
	}
	for i := range int(input.LeftTrigger) {
		if pad.axes[i] = float32(ebiten.StandardGamepadAxisValue(id, ebiten.StandardGamepadAxis(i))); !known {
			pad.axes[i] = float32(ebiten.GamepadAxisValue(id, i))
		}
	}
	pad.axes[input.LeftTrigger] = float32(ebiten.StandardGamepadButtonValue(id, ebiten.StandardGamepadButtonFrontBottomLeft))
	pad.axes[input.RightTrigger] = float32(ebiten.StandardGamepadButtonValue(id, ebiten.StandardGamepadButtonFrontBottomRight))
	return pad
}

// updatePad reports how a pad has changed. One that is unplugged lets go of everything first.
func (d *devices) updatePad(slot int, now padState) {
	was, pad := d.pads[slot], uint8(slot)
	if now.connected && !was.connected {
		d.add(input.Event{Kind: input.Connect, Pad: pad})
	}
	for i, down := range now.buttons {
		if down != was.buttons[i] {
			d.add(input.Event{Kind: edge(down), Pad: pad, Key: input.PadA + input.Key(i)})
		}
	}
	for i, value := range now.axes {
		if max(value, -value) < deadZone {
			now.axes[i] = 0
		}
		if now.axes[i] != was.axes[i] {
			d.add(input.Event{Kind: input.Tilt, Pad: pad, Axis: input.Axis(i), Value: now.axes[i]})
		}
	}
	if was.connected && !now.connected {
		d.add(input.Event{Kind: input.Disconnect, Pad: pad})
	}
	d.pads[slot] = now
}
