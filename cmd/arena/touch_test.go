package main

import (
	"testing"

	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func TestFingersPressButtons(t *testing.T) {
	var stick thumbstick
	for i, step := range []struct {
		kind   input.Kind
		finger uint8
		x, y   float32
		want   string
	}{
		{input.TouchStart, 3, 100, 100, ""},
		{input.TouchMove, 3, 105, 100, ""},
		{input.TouchEnd, 3, 105, 100, "+PadA-PadA"},
		{input.TouchStart, 0, 100, 100, ""},
		{input.TouchMove, 0, 400, 110, "+PadRight"},
		{input.TouchStart, 1, 9, 9, "+PadA-PadA"},
		{input.TouchMove, 1, 9, 500, ""},
		{input.TouchEnd, 1, 9, 500, ""},
		{input.TouchMove, 0, 310, 75, "+PadUp+PadLeft-PadRight"},
		{input.TouchEnd, 0, 310, 75, "-PadUp-PadLeft"},
		{input.TouchStart, 0, 100, 100, ""},
		{input.TouchMove, 0, 100, 150, "+PadDown"},
		{input.Blur, 0, 0, 0, "-PadDown"},
	} {
		stick.made = nil
		stick.follow(input.Event{Kind: step.kind, Pad: step.finger, Pos: geom.V(step.x, step.y)})
		got := ""
		for _, e := range stick.made {
			got += map[input.Kind]string{input.Press: "+", input.Release: "-"}[e.Kind] + e.Key.String()
		}
		if got != step.want {
			t.Errorf("step %d gave %q, want %q", i, got, step.want)
		}
	}
}
