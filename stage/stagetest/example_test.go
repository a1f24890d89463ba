package stagetest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/stagetest"
)

type (
	Throw     struct{ Grenade int }
	Explosion struct{ Grenade int }
)

func NewFuses() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		throws, fuses := stage.Read[Throw](s), stage.Timers[Explosion](s)
		return func(*stage.Frame) error {
			for _, throw := range throws.Events() {
				fuses.After(3*time.Second, Explosion(throw))
			}
			return nil
		}
	})
}

func TestGrenadeExplodesAfterThreeSeconds(t *testing.T) {
	h := stagetest.New(t, pipeline.Config{Rate: 128}, NewFuses())
	throws := stagetest.Feed[Throw](h)

	throws.Send(Throw{Grenade: 7})
	h.Step()
	h.Advance(3 * time.Second)

	if got := stagetest.Emitted[Explosion](h); !slices.Equal(got, []Explosion{{Grenade: 7}}) {
		t.Errorf("explosions: %v", got)
	}
	h.Check(NewFuses)
}
