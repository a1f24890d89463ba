package host

// Invariants:
//   - A unit answers each tick once, in order. A tick is kept until then, so what the
//     history holds is what the unit owes.
//   - A unit never skips a tick and carries on. Its session outlasts a silence, and
//     once it has ended the process must start again.

import (
	"errors"
	"math"
	"strings"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Unit is a group of one, which answers its ticks. Any goroutine may use it.
type Unit struct {
	*Group
	// Set before Listen.
	Terms    wire.Terms
	Optional int // so many of the first Writes need not be in the hello
	// IsNote, if set, tells a batch that answers no tick.
	IsNote func(wire.Body) bool
	// Changed is called when an answer has come, or the unit has come or gone. news says that Answers has more.
	Changed func(news bool)

	present, crowded atomic.Bool
	owed             atomic.Int64
	joins, lost      atomic.Uint64

	silent  bool
	unsent  uint64 // ticks that came while nobody was there
	answers []Answer
	last    Answer // without its Batch
}

// Answer is a unit's reply to one tick, or a note between two.
type Answer struct {
	Batch
	Seq, Frame uint64 // of the tick; for a note, of the last that was answered
	Note       bool
	Refusal    error // why the server would not take it
}

// AddUnit adds a seat for one unit.
func (s *Server) AddUnit(config GroupConfig) *Unit {
	config.Role, config.Seats = wire.Units, 1
	g := s.add(config, wire.ToSubject(s.Name, wire.Units, config.ID))
	g.unit = &Unit{Group: g}
	return g.unit
}

// Present reports whether a process has joined, and is not silent.
func (u *Unit) Present() bool { return u.present.Load() && u.server.Err() == nil }

// Owed returns how many ticks it has yet to answer.
func (u *Unit) Owed() int { return int(u.owed.Load()) }

// Crowded reports whether those ticks are so large that one more might not be kept.
func (u *Unit) Crowded() bool { return u.crowded.Load() }

// Joins returns how many processes have joined so far.
func (u *Unit) Joins() uint64 { return u.joins.Load() }

// Sent returns the sequence number of the last tick.
func (u *Unit) Sent() uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.ticks.Last
}

// TakeLost returns how many ticks no process got or answered, since the last call.
func (u *Unit) TakeLost() uint64 {
	if u.lost.Load() == 0 {
		return 0
	}
	return u.lost.Swap(0)
}

// Anyone is the process of a Tick that any may take.
const Anyone = math.MaxUint64

// Tick sends the batch that fill writes, and returns its sequence number. process is a value of Joins, or
// Anyone. If that one is not there, Tick counts the tick as lost and returns 0.
func (u *Unit) Tick(process, frame uint64, delta time.Duration, fill func(*Draft) error) (seq uint64, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range u.sessions {
		if process != Anyone && process != u.Joins() {
			break
		}
		answered := u.ticks.Forgotten()
		err = u.tick(wire.Header{Frame: frame, Delta: delta}, fill, maxKept)
		if pushedOut := u.ticks.Forgotten() - answered; pushedOut > 0 {
			u.lost.Add(pushedOut)
			u.end(s, wire.Lost, "its ticks took more memory than the server keeps")
		}
		u.account()
		return u.ticks.Last, err
	}
	u.unsent++
	u.lost.Inc()
	return 0, nil
}

// Answers moves those that have come, and are not empty, to dst. It also says which came last.
func (u *Unit) Answers(dst []Answer) (_ []Answer, last Answer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	dst = append(dst, u.answers...)
	clear(u.answers)
	u.answers = u.answers[:0]
	return dst, u.last
}

// Recycle takes back an answer that has been read.
func (u *Unit) Recycle(a Answer) { u.spare.Put(a.message) }

// The rest runs under the group's lock.

func (u *Unit) account() {
	u.crowded.Store(u.ticks.Crowded())
	u.owed.Store(int64(u.ticks.Len()))
}

func (u *Unit) answer(a Answer) (refusal error) {
	if a.Seq = u.ticks.Forgotten(); u.IsNote != nil && u.IsNote(a.Body) {
		a.Note = true
		u.answers = append(u.answers, a)
		return a.Refusal
	}
	if a.Seq++; u.ticks.Len() == 0 {
		return errors.New("it sent a reply for which no tick was waiting")
	}
	news := len(a.Body) > 0 || a.Refusal != nil
	if news {
		u.answers = append(u.answers, a)
	}
	u.last = Answer{Seq: a.Seq, Frame: a.Frame}
	u.ticks.Forget(a.Seq)
	u.account()
	u.Changed(news)
	return a.Refusal
}

func (u *Unit) joined() (missed uint64) {
	missed, u.unsent = u.unsent, 0
	u.joins.Inc()
	u.present.Store(true)
	u.Changed(false)
	return missed
}

func (u *Unit) heard() {
	if u.silent {
		u.silent = false
		u.present.Store(true)
		u.server.Report(wire.Status{Peer: u.Name(), Change: wire.Joined, Detail: "it answers again"})
	}
}

// fellSilent is called in each beat after the time-out.
func (u *Unit) fellSilent(s *session, detail string) {
	if !u.silent {
		u.silent = true
		u.present.Store(false)
		u.Changed(false)
		u.server.Report(wire.Status{Peer: u.Name(), Change: wire.Lost, Detail: detail})
	} else if s.silence > patientTimeouts*BeatsPerTimeout {
		u.end(s, wire.Lost, "it never answered again")
	}
}

// left writes off what the unit owed, adds that to the status, and reports whether the status has news.
func (u *Unit) left(status *wire.Status) bool {
	if status.Count = uint64(u.ticks.Len()); status.Count > 0 {
		status.Detail = strings.TrimPrefix(status.Detail+"; the count is of ticks that it had not answered", "; ")
	}
	wasSilent := u.silent
	if wasSilent {
		status.Change = wire.Gap // it has been reported as Lost
	}
	u.lost.Add(status.Count)
	u.ticks.Forget(u.ticks.Last)
	u.silent = false
	u.present.Store(false)
	u.account()
	u.Changed(false)
	return !wasSilent || status.Count > 0
}
