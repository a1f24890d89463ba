package clock

import (
	"testing"
	"time"
)

func TestFastTrustsOnlyASteadyCounter(t *testing.T) {
	var f Fast
	now, count := time.Duration(0), int64(1e15)
	for i, step := range []struct {
		cycles int64
		want   float64
	}{{4e7, 0}, {4e7, 0}, {4e7, 0.25}, {9e9, 0}, {4e7, 0}, {4e7, 0.25}, {0, 0}, {0, 0}, {-4e7, 0}, {-4e7, 0}} {
		now, count = now+calibration, count+step.cycles
		if f.tie(now, count); f.scale != step.want {
			t.Errorf("after calibration %d the scale is %v, want %v", i, f.scale, step.want)
		}
	}
}

func TestFastStaysBetweenTheClocksReadings(t *testing.T) {
	var f Fast
	for began := Now(); Now()-began < 5*calibration; {
		before := Now()
		f.Sync()
		for Now()-before < 100*time.Microsecond {
			continue
		}
		fast, after := f.Now(), Now()
		if slack := time.Microsecond + (after-before)/1000; fast < before || fast > after+slack {
			t.Fatalf("it read %v between %v and %v", fast, before, after)
		}
	}
}
