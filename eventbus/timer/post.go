package timer

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/framerail/framerail/eventbus"
)

const (
	firstRetry   = 250 * time.Microsecond
	longestRetry = 16 * time.Millisecond
)

// Poster takes events without blocking. A pipeline's inbox is one.
type Poster[T any] interface {
	Post(T) error
}

// PostAfter posts event once, d from now.
//
// If the post fails with [eventbus.ErrFull], it is tried again until it succeeds
// or the scheduler stops, even if the timer has been stopped since it fired. Any
// other error stops the timer, and is logged unless it is [eventbus.ErrClosed].
func PostAfter[T any](s *Scheduler, d time.Duration, to Poster[T], event T) Timer {
	return s.After(d, newDelivery(s, to, event).fire)
}

// PostEvery posts event once for each period that elapses, as in
// [Scheduler.Every], and treats errors as [PostAfter] does.
func PostEvery[T any](s *Scheduler, period time.Duration, to Poster[T], event T) Timer {
	return s.Every(period, newDelivery(s, to, event).fire)
}

// delivery belongs to the scheduler's goroutine. A retry is pending if and only
// if posts are owed between callbacks.
type delivery[T any] struct {
	scheduler *Scheduler
	to        Poster[T]
	event     T
	source    Timer
	owed      int
	retry     time.Duration
}

func newDelivery[T any](s *Scheduler, to Poster[T], event T) *delivery[T] {
	if to == nil {
		panic("timer: a timer's destination is nil; pass an inbox")
	}
	return &delivery[T]{scheduler: s, to: to, event: event}
}

func (d *delivery[T]) fire(source Timer) {
	if d.owed++; d.owed == 1 {
		d.source, d.retry = source, firstRetry
		d.flush(Timer{})
	}
}

func (d *delivery[T]) flush(Timer) {
	var err error
	for err == nil && d.owed > 0 {
		if err = d.to.Post(d.event); err == nil {
			d.owed, d.retry = d.owed-1, firstRetry
		}
	}
	switch {
	case errors.Is(err, eventbus.ErrFull):
		d.scheduler.After(d.retry, d.flush)
		d.retry = min(2*d.retry, longestRetry)
	case err != nil:
		d.owed = 0
		d.source.Stop()
		if !errors.Is(err, eventbus.ErrClosed) {
			slog.Error("timer: stopped a timer, because its post failed", "event", fmt.Sprintf("%T", d.event), "error", err)
		}
	}
}
