package remote

// The state of a unit is in its own process, but a checkpoint must be quick and must not
// fail with a link. So the server keeps what that state follows from: the last checkpoint
// that the unit sent, and the ticks since. To restore it, or to start a new process where
// the last one ended, the server sends it both again.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// A log past these is given up, until the next checkpoint. All of it must fit in the ticks that a server keeps.
const (
	maxLogBytes = 24 << 20
	maxLogTicks = 1 << 16
)

// tickLog is a stand-in's declared state. Nothing that it points to ever changes, so a copy is quick.
type tickLog struct {
	logHead
	last         *loggedTick
	ticks, bytes int
}

type logHead struct {
	Serial     uint64 // changes with each tick, so that a restore shows; 0 until the first
	Topics     uint64 // the hash of the topics that the ticks are encoded for
	Checkpoint []byte // nil for the unit's start
	Landed     uint64 // the results of the ticks before this frame have landed
	HoleUntil  uint64 // if not 0, the ticks before this frame were given up, and no checkpoint covers them yet
	Trouble    string // why the unit could not save, the last time that it tried
}

type loggedTick struct {
	Frame  uint64
	Delta  time.Duration
	Body   []byte
	before *loggedTick `framerail:"-"`
}

// since returns the ticks from a frame on, oldest first.
func (l *tickLog) since(frame uint64) (ticks []loggedTick) {
	for t := l.last; t != nil && t.Frame >= frame; t = t.before {
		ticks = append(ticks, *t)
	}
	slices.Reverse(ticks)
	return ticks
}

func (l *tickLog) add(t loggedTick) {
	t.before = l.last
	l.last, l.ticks, l.bytes = &t, l.ticks+1, l.bytes+len(t.Body)
}

func (l *tickLog) keepOnly(ticks []loggedTick) {
	l.last, l.ticks, l.bytes = nil, 0, 0
	for _, t := range ticks {
		l.add(t)
	}
}

type writtenLog struct {
	Head  logHead
	Ticks []loggedTick
}

// CopyFrom, MarshalBinary, UnmarshalBinary and CanSave make it a type that saves itself.
func (l *tickLog) CopyFrom(other *tickLog) { *l = *other }

func (l *tickLog) MarshalBinary() ([]byte, error) {
	return state.Marshal(&writtenLog{l.logHead, l.since(0)})
}

func (l *tickLog) UnmarshalBinary(data []byte) error {
	var written writtenLog
	if err := state.Unmarshal(data, &written); err != nil {
		return err
	}
	l.logHead = written.Head
	l.keepOnly(written.Ticks)
	return nil
}

func (l *tickLog) CanSave() error {
	if l.HoleUntil == 0 {
		return nil
	}
	return errors.New("its unit has sent no checkpoint for more ticks than the server keeps: " + cmp.Or(l.Trouble, "it is away, or far behind"))
}

// memory keeps a unit in step with its log. It belongs to the stand-in's Tick.
type memory struct {
	tickLog
	*standIn
	topicsHash uint64
	draft      host.Draft
	note       saved

	written uint64 // the log's Serial after the last tick that this stand-in added
	process uint64 // the value of Joins for which sent holds
	sent    uint64 // the log's Serial after the last tick that that process was sent
	rewound uint64 // the sequence number of the last rewind; earlier answers are void
}

func newMemory(p *standIn) *memory {
	m := &memory{standIn: p}
	m.topicsHash = xxhash.Sum64((&wire.Message{Reads: p.down.describe()}).Encode())
	p.saves.to = into[saved]{&m.note}
	p.seat.IsNote = func(body wire.Body) bool { return body.StartsWith(len(p.up) - 2) }
	return m
}

// restored reports whether a checkpoint has replaced the log since the last tick.
func (m *memory) restored() bool { return m.Serial != m.written }

// replaced reports whether a process has joined that has not been sent the log.
func (m *memory) replaced() bool { return m.seat.Joins() != m.process }

// allLanded reports whether the results of every tick so far have landed.
func (m *memory) allLanded() bool { return m.Serial != 0 && (m.last == nil || m.last.Frame < m.Landed) }

// tick logs a tick, and sends it unless its results come from a journal.
func (m *memory) tick(f *stage.Frame, replaying bool) error {
	if m.restored() {
		m.down.forget()
		m.written = m.Serial
	}
	if !replaying {
		if err := m.catchUp(); err != nil {
			return err
		}
		if m.Serial == 0 && m.process == 0 { // the unit's life begins when it first joins
			_, err := m.seat.Tick(0, f.Number, f.Delta, nil)
			m.countLost()
			return err
		}
	}
	m.draft.Frame, m.draft.Batch = f.Number, m.draft.Batch[:0]
	err := m.fill(&m.draft)
	if size := wire.HeaderSize + len(m.draft.Batch); err == nil && size > MaxBatch {
		err = fmt.Errorf("remote: a batch for %s takes %d bytes, but its limit is %d; send less in a tick", m.seat.Name(), size, MaxBatch)
	}
	if err != nil {
		m.down.forget()
		return err
	}
	t := loggedTick{Frame: f.Number, Delta: f.Delta, Body: slices.Clone(m.draft.Batch)}
	if cap(m.draft.Batch) > 4*len(t.Body)+1<<16 { // it is left from a burst
		m.draft.Batch = nil
	}
	m.Serial, m.Topics = rand.Uint64()|1, m.topicsHash
	if m.add(t); m.ticks > maxLogTicks || m.bytes > maxLogBytes {
		m.keepOnly(nil)
		m.Checkpoint, m.HoleUntil = nil, f.Number+1
	}
	if m.written = m.Serial; replaying {
		m.Landed = f.Number + 1
		return nil
	}
	return m.post(t)
}

func (m *memory) post(t loggedTick) error {
	_, err := m.seat.Tick(m.process, t.Frame, t.Delta, func(d *host.Draft) error {
		d.Batch = append(d.Batch, t.Body...)
		return nil
	})
	m.sent = m.Serial
	return err
}

// catchUp sends the whole log to a process that is new, or whose state is from another past.
func (m *memory) catchUp() (err error) {
	process := m.seat.Joins()
	fresh := process != m.process
	if !fresh && m.sent == m.Serial || process == 0 {
		return nil
	}
	if m.Serial != 0 && m.Topics != m.topicsHash && m.last != nil {
		return errors.New("remote: the checkpoint holds ticks for a unit that reads other topics or fields; restore it with the program that saved it")
	}
	if m.HoleUntil != 0 {
		m.report(Gap, 0, "its state was lost, so it starts afresh: "+m.CanSave().Error())
		m.tickLog, m.written = tickLog{}, 0
		m.countLost()
	}
	m.seat.TakeLost() // they are in the log
	if m.process, m.sent = process, m.Serial; m.Serial == 0 {
		if m.down.forget(); fresh {
			m.rewound = m.seat.Sent()
			return nil
		}
	}
	seq, err := m.seat.Tick(process, 0, 0, func(d *host.Draft) (err error) {
		d.Batch, err = m.rewinds.appendSection(d.Batch, len(m.down), valuesOf(rewind{m.Checkpoint, m.Landed}), 0)
		return err
	})
	if m.rewound = seq; seq == 0 { // it has gone again
		m.rewound = math.MaxUint64
	}
	for _, t := range m.since(0) {
		err = cmp.Or(err, m.post(t))
	}
	return err
}

// takeNote shortens the log to what follows the unit's checkpoint.
func (m *memory) takeNote(a host.Answer) {
	m.note = saved{}
	err := a.Refusal
	if err == nil {
		err = m.deliver(a, m.saves)
	}
	if err != nil {
		m.note.Error = err.Error()
	}
	if m.Trouble = wire.Abridge(m.note.Error); m.Trouble == "" && a.Frame+1 >= m.HoleUntil {
		m.Checkpoint, m.HoleUntil = m.note.Checkpoint, 0
		m.keepOnly(m.since(a.Frame + 1))
	}
}

// landedUpTo notes that an answer's results have landed, and all before it.
func (m *memory) landedUpTo(a host.Answer) {
	if a.Seq > m.rewound {
		m.Landed = max(m.Landed, a.Frame+1)
	}
}
