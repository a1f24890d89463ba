package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/bench"
)

func TestADrainLetsMatchesFinishWithinTheGrace(t *testing.T) {
	for grace, finished := range map[time.Duration]int64{time.Minute: 10, time.Second: 0} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 950*time.Millisecond)
			defer cancel()
			s := &server{meter: bench.NewRooms(bench.Options{})}
			s.serve(ctx, 100*time.Millisecond, 0, grace)
			if rooms := s.meter.Summary().Rooms; rooms.Opened != 10 || rooms.Open != 0 || s.finished.Load() != finished {
				t.Errorf("with %v of grace %d finished, of %+v", grace, s.finished.Load(), rooms)
			}
		})
	}
}
