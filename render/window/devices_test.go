package window

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func TestEveryKeyHasOneSource(t *testing.T) {
	sources := map[input.Key]int{}
	for _, key := range keyboard {
		sources[key]++
	}
	for key := input.KeyA; key < input.MouseLeft; key++ {
		if sources[key] != 1 {
			t.Errorf("%v comes from %d of Ebitengine's keys", key, sources[key])
		}
	}
	for ours, theirs := range map[input.Key]ebiten.StandardGamepadButton{
		input.PadA: ebiten.StandardGamepadButtonRightBottom, input.PadY: ebiten.StandardGamepadButtonRightTop,
		input.PadRightTrigger: ebiten.StandardGamepadButtonFrontBottomRight, input.PadStart: ebiten.StandardGamepadButtonCenterRight,
		input.PadLeft: ebiten.StandardGamepadButtonLeftLeft, input.PadHome: ebiten.StandardGamepadButtonMax,
	} {
		if int(ours-input.PadA) != int(theirs) {
			t.Errorf("%v is not Ebitengine's button %d", ours, theirs)
		}
	}
}

func TestPadReadingsBecomeEvents(t *testing.T) {
	var d devices
	pad := padState{connected: true}
	pad.axes[input.LeftX] = deadZone / 2
	d.updatePad(3, pad)
	pad.buttons[input.PadX-input.PadA], pad.axes[input.RightY] = true, -1
	d.updatePad(3, pad)
	d.updatePad(3, pad)
	d.updatePad(3, padState{})
	var got []string
	for _, e := range d.events {
		got = append(got, fmt.Sprint(e.Kind, e.Pad, e.Key, e.Value))
	}
	want := []string{"Connect 3 None 0", "Press 3 PadX 0", "Tilt 3 None -1", "Release 3 PadX 0", "Tilt 3 None 0", "Disconnect 3 None 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFingersKeepTheirNumbers(t *testing.T) {
	var d devices
	at := func(id ebiten.TouchID, x float32) touch { return touch{id, geom.V(x, 0), true} }
	for _, reading := range [][]touch{{at(70, 1), at(71, 2)}, {at(71, 3)}, {at(72, 4), at(71, 3)}, nil} {
		d.updateTouches(reading)
	}
	var got []string
	for _, e := range d.events {
		got = append(got, fmt.Sprint(e.Kind, e.Pad, e.Pos.X))
	}
	want := []string{"TouchStart 0 1", "TouchStart 1 2", "TouchEnd 0 1", "TouchMove 1 3", "TouchStart 0 4", "TouchEnd 0 4", "TouchEnd 1 3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMailboxGivesWholeValuesAndNeverAnOlderOne(t *testing.T) {
	const last = 20000
	m := newMailbox[[2]int]()
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := 1; i <= last; i++ {
			*m.draft() = [2]int{i, -i}
			m.send()
		}
	})
	for seen := 0; seen < last; {
		value, fresh := m.receive()
		if value[0] != -value[1] || value[0] < seen || fresh != (value[0] > seen) {
			t.Fatalf("after %d came %v, fresh %v", seen, *value, fresh)
		}
		seen = value[0]
	}
}
