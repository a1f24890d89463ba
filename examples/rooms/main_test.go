package main

import (
	"context"
	"os"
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

func TestAMatchThatMovesEndsAsIfItHadNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const matches = 5
		newServer := func(handover string) *server {
			return &server{meter: bench.NewRooms(bench.Options{}), handover: handover}
		}
		folder := t.TempDir()
		whole, old, next := newServer(""), newServer(folder), newServer(folder)
		whole.serve(t.Context(), time.Millisecond, matches, 0)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		old.serve(ctx, time.Millisecond, matches, 0)
		next.adopt(t.Context())
		next.playing.Wait()

		left, _ := os.ReadDir(folder)
		if old.finished.Load() != 0 || next.finished.Load() != matches || next.frames.Load() != whole.frames.Load() || len(left) != 0 {
			t.Errorf("%d and then %d matches finished, in %d frames and not %d; %d files are left",
				old.finished.Load(), next.finished.Load(), next.frames.Load(), whole.frames.Load(), len(left))
		}
		if ran := next.meter.Summary(); ran.Frames+ran.Warmup > whole.frames.Load()-matches*29 {
			t.Errorf("the second server ran %d frames, as if from the start", ran.Frames+ran.Warmup)
		}
	})
}
