package sweep

import (
	"errors"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/report"
)

// ideal is a frame of 4 ms of work, which one time in a hundred takes half as long again.
func ideal(threads int, rate float64) (*report.Run, error) {
	cost := 4 * time.Millisecond / time.Duration(threads)
	run := &report.Run{Rate: rate, Frames: 1000, Elapsed: 1000 * cost}
	run.Latency.P50, run.Latency.P99 = cost, cost*3/2
	if rate > 0 && run.Period() < cost {
		run.Slip = run.Elapsed
	}
	return run, nil
}

func TestTheHighestRateIsFound(t *testing.T) {
	for budget, want := range map[time.Duration][2]float64{
		0:                    {166.7, 333.4}, // p99 must fit the period
		5 * time.Millisecond: {0, 500},
		time.Second:          {250, 500}, // it need only keep up
		time.Millisecond:     {0, 0},
	} {
		result, err := Run(ideal, []int{1, 2}, budget)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range result.Rows {
			if row.Rate > want[i] || row.Rate < want[i]/1.06 || row.P99 == 0 {
				t.Errorf("within %v: %+v, want %v Hz", budget, row, want[i])
			}
		}
	}
}

func TestAStoppedSweepKeepsItsRows(t *testing.T) {
	stopped := errors.New("stopped")
	result, err := Run(func(threads int, rate float64) (*report.Run, error) {
		if threads == 2 && rate > 0 {
			return nil, stopped
		}
		return ideal(threads, rate)
	}, []int{1, 2}, 0)
	if !errors.Is(err, stopped) || len(result.Rows) != 1 {
		t.Errorf("%v, with %+v", err, result.Rows)
	}
}

func TestOneStallDoesNotMisleadTheSearch(t *testing.T) {
	trials := 0
	result, _ := Run(func(threads int, rate float64) (*report.Run, error) {
		run, err := ideal(threads, rate)
		if trials++; trials == 2 {
			run.Latency.P99 = time.Second
		}
		return run, err
	}, []int{1}, 0)
	if row := result.Rows[0]; row.Rate < 158 {
		t.Errorf("%+v, want 167 Hz", row)
	}
}
