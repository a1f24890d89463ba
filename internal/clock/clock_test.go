package clock

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockTellsApartShortStages(t *testing.T) {
	finest := Never
	for range 1000 {
		before := Now()
		after := Now()
		for after == before {
			after = Now()
		}
		if finest = min(finest, after-before); after < before {
			t.Fatalf("it went back from %v to %v", before, after)
		}
	}
	if finest > 50*time.Microsecond {
		t.Errorf("its finest step is %v", finest)
	}
}

func TestTheClockFollowsAFakeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := Now()
		time.Sleep(time.Hour)
		if took := Now() - before; !Fake() || took != time.Hour || Of(time.Now()) != Now() {
			t.Errorf("an hour took %v; Fake is %v", took, Fake())
		}
	})
}
