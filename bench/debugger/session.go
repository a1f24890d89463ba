package debugger

// Invariants:
//   - At most one pipeline is open, so a Build need only be fit for the checker.
//   - mu guards it. Long work takes mu for one stretch of frames at a time, and seeks
//     at the start of each, so other questions are answered meanwhile.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
	"github.com/framerail/framerail/pipeline"
)

// A Session is a journal and the program that replays it. Any goroutine may call its methods.
type Session struct {
	path   string
	config pipeline.Config
	build  func(*pipeline.Pipeline) error
	header *journal.Header
	format int
	index  *journal.Index
	ranges []Range
	jumps  map[uint64]bool // the frames before which the recorded run restored a checkpoint

	waiting atomic.Int32 // for mu
	mu      sync.Mutex
	open    *replay  // nil until it is needed
	states  []string // of every plan seen so far
	leadIn  uint64   // before a picture, in any plan seen so far
	closed  bool
	recent  *Moment
}

// A Range is the frames from First to Last, both included.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

func (r Range) has(frame uint64) bool { return frame >= r.First && frame <= r.Last }

// Open builds the program to replay the journal at path. Build is called again
// now and then, and must make new state each time. Close the Session when done.
func Open(path string, config pipeline.Config, build func(*pipeline.Pipeline) error) (*Session, error) {
	config.Frames = 0
	config.Logger = slog.New(warnings{cmp.Or(config.Logger, slog.Default()).Handler()})
	s := &Session{path: path, config: config, build: build, jumps: map[uint64]bool{}}
	if err := s.readIndex(); err != nil {
		return nil, err
	}
	if err := s.with(context.Background(), s.whole().First, false, func(*replay) error { return nil }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// warnings drops the lesser records, which would come again each time that their frame is run.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
func (w warnings) WithAttrs(a []slog.Attr) slog.Handler { return warnings{w.Handler.WithAttrs(a)} }
func (w warnings) WithGroup(name string) slog.Handler   { return warnings{w.Handler.WithGroup(name)} }

// readIndex finds the frames that led to the journal's end. A restore drops those that it went back over.
func (s *Session) readIndex() (err error) {
	if s.index, err = journal.ReadIndex(s.path); err != nil {
		return err
	}
	r, err := journal.Open(s.path)
	if err != nil {
		return err
	}
	defer r.Close()
	first, err := r.Next()
	if err != nil {
		return fmt.Errorf("debugger: %s has no frames: %w", s.path, err)
	}
	s.header, s.format = r.Header(), r.Format()
	start := journal.Keyframe{Frame: first.Number, Position: first.Position}
	for _, k := range append(slices.Clip(s.index.Keyframes), journal.Keyframe{Position: s.index.Frames, Jump: true}) {
		if !k.Jump {
			continue
		}
		if k.Position > start.Position {
			s.ranges = slices.DeleteFunc(s.ranges, func(r Range) bool { return r.First >= start.Frame })
			run := Range{start.Frame, start.Frame + k.Position - start.Position - 1}
			if n := len(s.ranges) - 1; n >= 0 && s.ranges[n].Last+1 >= run.First {
				run.First, s.ranges = s.ranges[n].First, s.ranges[:n]
			}
			s.ranges, s.jumps[start.Frame] = append(s.ranges, run), start.Jump
		}
		start = k
	}
	return nil
}

// Frames returns the frames that can be visited. There are several ranges only if the recorded run loaded a later checkpoint.
func (s *Session) Frames() []Range { return slices.Clone(s.ranges) }

func (s *Session) whole() Range { return Range{s.ranges[0].First, s.ranges[len(s.ranges)-1].Last} }

func (s *Session) has(frame uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r Range) bool { return r.has(frame) })
}

func (s *Session) mustHave(frames ...uint64) error {
	for _, frame := range frames {
		if whole := s.whole(); !whole.has(frame) {
			return fmt.Errorf("debugger: there is no frame %d; the journal has frames %d to %d", frame, whole.First, whole.Last)
		} else if !s.has(frame) {
			return fmt.Errorf("debugger: there is no frame %d, since the recorded run loaded a checkpoint and skipped it", frame)
		}
	}
	return nil
}

// Close closes the pipeline.
func (s *Session) Close() error {
	s.lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.drop()
}

func (s *Session) drop() error {
	if s.open == nil {
		return nil
	}
	defer func() { s.open = nil }()
	return s.open.p.Close()
}

// A replay is an open pipeline.
type replay struct {
	core.Stepper
	p        *pipeline.Pipeline
	saveable bool
	spent    bool // it cannot be used again

	// Set while a frame is being looked into.
	stepped func(s *core.Stage, handlers bool)
	read    func(by *core.Stage, key core.TopicKey, events untyped.Slice, handled bool)
}

// start opens a journal in place of the open one. With attach it is for timing, and
// runs as the program does. Otherwise its frames can be looked into.
func (s *Session) start(path string, attach func(*pipeline.Pipeline)) (_ *replay, err error) {
	if s.closed {
		return nil, errors.New("debugger: the session is closed")
	}
	_ = s.drop() // how a pipeline ends that was stopped in mid-run is of no interest
	config := s.config
	if attach == nil {
		config.Pin = pipeline.PinNever
	}
	r := &replay{p: pipeline.New(config)}
	r.p.Replay(path, pipeline.ReplayOptions{})
	core.ProbeOf(r.p).Debugging = true
	if err = s.build(r.p); err == nil && attach != nil {
		attach(r.p)
	} else if err == nil {
		r.probe(core.ProbeOf(r.p))
	}
	var plan pipeline.Plan
	if err == nil {
		plan, err = r.p.Plan()
	}
	if err == nil {
		r.Stepper, err = core.StepperOf(r.p)
	}
	if err != nil {
		_ = r.p.Close() // it would say the same
		return nil, err
	}
	s.open, r.saveable, r.spent = r, plan.Unsaveable == nil, attach != nil || path != s.path
	return r, nil
}

func (r *replay) probe(probe *core.Probe) {
	step := func(s *core.Stage, handlers bool) {
		if r.stepped != nil && !s.Presentation {
			r.stepped(s, handlers)
		}
	}
	probe.Ticked = func(s *core.Stage) { step(s, false) }
	probe.Handled = func(s *core.Stage) { step(s, true) }
	probe.Read = func(by *core.Stage, key core.TopicKey, events untyped.Slice, handled bool) {
		if r.read != nil && events.Len > 0 && !by.Presentation {
			r.read(by, key, events, handled)
		}
	}
}

// with calls work with the pipeline just before a frame.
func (s *Session) with(ctx context.Context, frame uint64, remember bool, work func(*replay) error) (err error) {
	s.lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	r := s.open
	if r == nil || r.spent || !r.saveable && r.Number() > frame {
		if r, err = s.start(s.path, nil); err != nil {
			return err
		}
	}
	if err = r.Seek(frame, remember, ctx.Err); err == nil {
		for name := range roots(r.World()) {
			s.know(name)
		}
		err = work(r)
		s.leadIn = max(s.leadIn, leadInOf(r.World()))
	}
	r.spent = r.spent || err != nil && ctx.Err() == nil
	return err
}

func (s *Session) lock() {
	s.waiting.Inc()
	defer s.waiting.Dec()
	s.mu.Lock()
}

// prefetchedFrames is how many steps back a prefetch looks ahead.
const prefetchedFrames = 8

// prefetch uses idle time to make the frames before the given one quick to reach, even if a keyframe lies
// between. It gives way to any question, and keeps what it has done so far.
func (s *Session) prefetch(frame uint64) {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	goal, r := frame-min(frame, s.leadIn+prefetchedFrames), s.open
	if r == nil || r.spent || !r.saveable || !s.has(goal) {
		return
	}
	err := r.Seek(goal, true, func() error {
		if s.waiting.Load() > 0 {
			return context.Canceled
		}
		return nil
	})
	r.spent = err != nil && !errors.Is(err, context.Canceled) // the question that meets the same error reports it
}

func (s *Session) know(state string) {
	if !slices.Contains(s.states, state) {
		s.states = append(s.states, state)
	}
}

func (s *Session) knowRecorded(h *journal.Header) {
	s.lock()
	defer s.mu.Unlock()
	for _, channel := range h.Channels {
		if channel.Role == journal.RoleState {
			s.know(channel.Source + ":" + channel.Topic)
		}
	}
}

func (s *Session) knownStates() []string {
	s.lock()
	defer s.mu.Unlock()
	return slices.Clone(s.states)
}

// run runs the next frame, and calls stepped after each of its steps. The stage of the first, which brings in the inputs, is nil.
func (r *replay) run(stepped func(s *core.Stage, handlers bool)) (outcome, err error) {
	if r.stepped = stepped; stepped == nil {
		return r.Run(false, nil)
	}
	defer func() { r.stepped = nil }()
	return r.Run(false, func() { stepped(nil, false) })
}

// Long work gives way, reports and can be cancelled after so many frames, or so much time.
const (
	stretchFrames = 128
	stretchTime   = 50 * time.Millisecond
)

// each calls work before each frame of a range, which must run it, until that reports that it is done.
func (s *Session) each(ctx context.Context, frames Range, work func(r *replay, frame uint64) (done bool, err error), progress func(frame uint64)) (err error) {
	for frame, done := frames.First, false; frame <= frames.Last && !done && err == nil; {
		if !s.has(frame) {
			frame = s.ranges[slices.IndexFunc(s.ranges, func(r Range) bool { return r.First > frame })].First
			continue
		}
		progress(frame)
		err = s.with(ctx, frame, false, func(r *replay) (err error) {
			began := time.Now()
			for last := min(frame+stretchFrames-1, frames.Last); frame <= last && s.has(frame) && !done && err == nil; frame++ {
				// Where the recorded run was restored, the next frame in the journal is not the next in its history.
				if err = r.Seek(frame, false, ctx.Err); err == nil {
					done, err = work(r, frame)
				}
				if time.Since(began) > stretchTime {
					last = frame
				}
			}
			return err
		})
	}
	return err
}

type progressKey struct{}

// WithProgress returns a context under which long work reports how many frames it has been through, and of how many at most.
func WithProgress(ctx context.Context, report func(done, total uint64)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func reportProgress(ctx context.Context, done, total uint64) {
	if report, ok := ctx.Value(progressKey{}).(func(done, total uint64)); ok {
		report(done, total)
	}
}

// through returns the progress function of work that goes forward through a range.
func through(ctx context.Context, frames Range) func(uint64) {
	return func(frame uint64) { reportProgress(ctx, frame-frames.First, frames.Last-frames.First+1) }
}
