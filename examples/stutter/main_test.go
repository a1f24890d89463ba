package main

import (
	"testing"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
)

func TestTheCureTakesTheSaveOutOfTheFrame(t *testing.T) {
	for cured, kind := range map[bool]string{false: "sync", true: "async"} {
		*fixed = cured
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 1})
		if err := build(p); err != nil {
			t.Fatal(err)
		}
		run, err := bench.Measure(t.Context(), p, bench.Options{})
		if err != nil {
			t.Fatal(err)
		}
		zones := 0
		for _, span := range run.Spikes[0].Frame.Spans {
			if span.Zone != "" {
				zones++
			}
		}
		if save := run.Stages[3]; save.Kind != kind || (zones == 2) == cured {
			t.Errorf("with --fixed=%v, %s is %s, and the frame has %d zones", cured, save.Name, save.Kind, zones)
		}
	}
}
