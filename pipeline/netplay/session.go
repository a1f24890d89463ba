package netplay

import (
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/untyped"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Limits of a match.
const (
	MaxPlayers   = 250
	MaxInputSize = 128 // bytes: numbers take their full width, and a bool takes one
	MaxNameSize  = 64
)

// Player is a seat in a match, from 0.
type Player int

// Nobody is the Player of a spectator, a dedicated host, and a guest that has no seat yet.
const Nobody Player = -1

// Input is the event for what a player holds. Each frame has one for each player, in order of
// seat. Stages read it in any group. A player who has dropped out holds the zero value.
//
// The host refuses a Value with a NaN or an infinity in it, and, if T has a method
// Valid() bool, one for which that is false.
type Input[T any] struct {
	Player Player
	Value  T
}

// Presence is the event for a player who comes or goes. Stages read it in any group.
type Presence struct {
	Player Player
	Change Change
	Name   string
}

// Change is what has become of a player.
type Change uint8

// The changes. A player's first Input is in the frame of Joined, and the last in the one before Left.
const (
	Joined   Change = iota + 1
	Dropped         // the link is lost, and the seat is kept for a while
	Returned        // to that seat; or the host has restored a state in which it was another's
	Left
)

func (c Change) String() string {
	if c < Joined || c > Left {
		return fmt.Sprintf("Change(%d)", uint8(c))
	}
	return [...]string{"joined", "dropped", "returned", "left"}[c-Joined]
}

// Status is how a session is doing. Counts are since it began.
type Status struct {
	Player  Player
	Players int // with a seat
	Matches int // of a Listener

	// On a guest.
	Waiting   bool // it has no state yet, or has predicted as far as it may
	RoundTrip time.Duration
	Confirmed uint64 // the first frame that is not
	Ahead     int    // frames shown since then
	Delay     int    // frames from Set to the frame that gets the value
	Rollbacks uint64 // for a wrong prediction
	Waits     uint64 // ticks that showed no new frame

	Desyncs        uint64
	Refused        uint64 // on a host: guests' messages that were too many, too early or invalid
	Late           uint64 // on a host: changes of a player's input that came after their frame
	Sent, Received uint64 // bytes, without the transport's own
}

// Session is a pipeline's part in a match, in which each player holds a T. It ends with
// the pipeline. Any goroutine may call its methods, but for Seated.
type Session[T any] struct {
	*member
	held T
}

// Set says what this process's player holds from the next frame on. Others predict that it stays the same,
// so T should be the state of the controls, and not a list of what has changed.
func (s *Session[T]) Set(value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = value
	s.input, s.inputErr = s.codec.Append(s.input[:0], unsafe.Pointer(&s.held), 1)
}

// Sample has the session ask what its player holds just before each frame, so that a key acts
// in the very frame that it enters. read gets that frame's events from the input inboxes, which
// is where a window posts. It runs between frames. Sample panics once the pipeline has started.
func Sample[E, T any](s *Session[T], read func(events []E) T) {
	// With a Presentation stage to read them, the events count as this machine's own.
	s.p.Add("(controls)", stage.New(func(setup *stage.Setup) stage.Func {
		stage.On(setup, func(*stage.Frame, E) error { return nil })
		return nil
	}), stage.Presentation())
	var events untyped.Slice
	s.sample = func() {
		events.Len = 0
		events = s.engine.Preview(reflect.TypeFor[E](), events)
		s.Set(read(*untyped.As[E](&events)))
	}
}

// Player returns this process's seat, which a guest has from its first frame.
func (s *Session[T]) Player() Player { return s.Status().Player }

// Seated returns the last [Presence] event of each player with a seat, as of the frame in progress. Only a Tick
// may call it. It is the same on every peer, so a phase or a group that was not there to read the events can use it.
func (s *Session[T]) Seated() []Presence { return slices.Clip(s.census) }

// Invite returns the URL by which guests reach a host's match. Whoever has it may join.
func (s *Session[T]) Invite() string { return s.invite }

// Status returns the status as of the last tick.
func (s *Session[T]) Status() Status { return s.lastStatus() }

// member is what hosts and guests have in common. Apart from what mu guards, it belongs to thread 0.
type member struct {
	*machine
	p      *pipeline.Pipeline
	engine rollback.Engine
	logger *slog.Logger
	period time.Duration
	invite string
	status Status
	onEnd  func()
	census census
	sample func()                 // it begins each tick
	base   func() ([]byte, error) // see transfer.go; nil if the other side is not likely to have it

	codec *codec.Codec
	zero  []byte                   // the encoding of the zero input
	valid func(input []byte) bool  // may a player hold it?
	post  func(roster, []Presence) // gives the next frame its events
	last  []byte                   // of own

	mu        sync.Mutex
	input     []byte
	inputErr  error
	published Status
}

var _ = core.Global[Presence]()

func newSession[T any](p *pipeline.Pipeline, on *machine) *Session[T] {
	core.Global[Input[T]]()
	config := p.Config()
	m := &member{machine: on, p: p, logger: config.Logger, period: time.Duration(float64(time.Second) / config.Rate)}
	m.status.Player, m.published.Player, m.sample = Nobody, Nobody, func() {}
	p.Add(rollback.SeatsStage, stage.New(m.census.keep))
	s := &Session[T]{member: m}
	var err error
	if m.codec, err = codec.For(reflect.TypeFor[T]()); err != nil {
		panic(fmt.Sprintf("netplay: a player's input must be plain data: %v", err))
	}
	s.Set(s.held)
	m.zero = append(m.zero, m.input...)

	decode := func(into *T, input []byte) bool {
		rest, err := m.codec.Decode(unsafe.Pointer(into), 1, input)
		return err == nil && len(rest) == 0
	}
	trial := new(T)
	m.valid = func(input []byte) bool {
		if len(input) > MaxInputSize || !decode(trial, input) || !finite(reflect.ValueOf(trial)) {
			return false
		}
		judge, judges := any(trial).(interface{ Valid() bool })
		return !judges || judge.Valid()
	}
	inputs := pipeline.NewInbox[Input[T]](p, rollback.InputsInbox, pipeline.Network(), pipeline.Capacity(MaxPlayers))
	presence := pipeline.NewInbox[Presence](p, rollback.PresenceInbox, pipeline.Network(), pipeline.Capacity(maxChanges))
	var batch []Input[T]
	m.post = func(seats roster, changes []Presence) {
		batch = batch[:0]
		for player, input := range seats {
			if input != nil {
				batch = append(batch, Input[T]{Player: Player(player)})
				decode(&batch[len(batch)-1].Value, input) // the host has checked it
			}
		}
		// There is room for a whole frame's, and after a Drain no frame needs them.
		if _, _ = inputs.PostAll(batch); len(changes) > 0 {
			_, _ = presence.PostAll(changes)
		}
		m.status.Players = len(batch)
	}
	if on.harness != nil {
		on.harness.add(m)
	}
	return s
}

// finite reports whether v holds no NaN and no infinity.
func finite(v reflect.Value) bool {
	ok := true
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		ok = math.Abs(v.Float()) <= math.MaxFloat64
	case reflect.Complex64, reflect.Complex128:
		ok = max(math.Abs(real(v.Complex())), math.Abs(imag(v.Complex()))) <= math.MaxFloat64
	case reflect.Pointer:
		ok = v.IsNil() || finite(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			ok = ok && finite(v.Field(i))
		}
	case reflect.Array, reflect.Slice, reflect.Map:
		for key, value := range v.Seq2() {
			ok = ok && finite(key) && finite(value)
		}
	}
	return ok
}

// own returns what this process's player holds. The bytes never change.
func (m *member) own() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inputErr != nil {
		return nil, fmt.Errorf("netplay: the player's input cannot be sent: %w", m.inputErr)
	} else if len(m.input) > MaxInputSize {
		return nil, fmt.Errorf("netplay: the player's input takes %d bytes, but the limit is %d", len(m.input), MaxInputSize)
	}
	if string(m.input) != string(m.last) {
		if m.last = m.zero; m.valid(m.input) {
			m.last = []byte(string(m.input))
		}
	}
	return m.last, nil
}

func (m *member) lastStatus() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.published
}

func (m *member) publish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.published = m.status
}

func (m *member) end() {
	if m.publish(); m.onEnd != nil {
		m.onEnd()
	}
}

// frames returns a span of time in frames, and at least 1.
func (m *member) frames(d time.Duration) int { return max(int((d+m.period/2)/m.period), 1) }

// quietFrames returns how many frames may pass with no message, when there is no news.
func (m *member) quietFrames() int { return m.frames(quietFor) }

// Solo returns a session for one player, in seat 0, with no network. It is also how any
// peer's journal is replayed. Like [Host] and [Join], it panics once the pipeline has started.
func Solo[T any](p *pipeline.Pipeline) *Session[T] {
	s := newSession[T](p, realMachine)
	s.status.Player, s.published.Player = 0, 0
	s.engine = rollback.Attach(p, rollback.Solo, 0, &solo{member: s.member, seats: roster{nil}})
	return s
}

type solo struct {
	*member
	seats roster
}

func (s *solo) Tick() (err error) {
	s.sample()
	if s.seats[0], err = s.own(); err != nil {
		return err
	}
	s.post(s.seats, s.census.changesTo([]Presence{{Change: Joined}}))
	s.publish()
	return s.engine.Run(rollback.Frame{})
}

func (s *solo) Close(error) { s.end() }
