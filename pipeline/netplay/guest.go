package netplay

// A guest's frames lie in this order:
//
//	confirmed    the first that has not run on the host's record; the engine can go back to it
//	known()      the first that the host has sent no record for
//	Shown()      the first that Presentation stages have not seen
//	ownTo        the first for which the player's input is not fixed
//
// A spectator, and a guest that is catching up, has shown less than it knows.

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/pipeline"
)

const (
	// Frames that were predicted right wait until there are this many to confirm, since confirming
	// any means running all the predictions again.
	confirmBatch = 3
	minWindow    = 4                // frames; with fewer, a guest waits even on a perfect link
	maxCatchUp   = 64               // frames in one tick
	maxBehind    = 10 * time.Second // beyond it and the time of a transfer, the host's state is faster than its frames
	showEvery    = 4                // ticks, while waiting
	warnEvery    = 10 * time.Second // that it waits
	ownKept      = 4 * (rollback.MaxWindow + 1)
	// A change of input is sent in this many ticks running, since the host does not wait for a lost one.
	repeats = 3
)

// Join makes the pipeline a guest, on a connection that it takes over. The pipeline must have the
// host's simulation; it gets the host's seed and state, and runs at the Timed pace. Its run ends
// when the host's does, at the same frame.
func Join[T any](p *pipeline.Pipeline, c *Connection) *Session[T] {
	s := newSession[T](p, c.machine)
	g := &guest{member: s.member, connection: c, link: c.link}
	g.window = min(max(g.frames(c.options.Window), minWindow), rollback.MaxWindow-confirmBatch-1)
	s.status.Waiting, s.published.Waiting = true, true
	s.engine = rollback.Attach(p, rollback.Guest, c.welcome.Seed, g)
	return s
}

type guest struct {
	*member
	connection *Connection
	link       *link // nil while it is dialled again
	redial     redial
	inbox      []incoming
	heard      time.Duration
	asked      bool
	askedAt    time.Duration
	transfer   time.Duration // how long the state took to come
	epoch      uint64        // on this link
	started    bool          // it has had a state
	ended      bool          // and the host's last frame
	ending     error
	early      []byte // a packed checkpoint that came before it asked

	confirmed uint64
	queue     []record // from confirmed on
	seats     roster   // as of confirmed
	newest    roster   // as of known
	guess     roster
	events    []Presence
	wrong     bool // a frame that has been predicted is known to differ

	inputs         [ownKept][]byte
	ownFrom, ownTo uint64
	owed, quiet    int // datagrams that a change is still to go in, and ticks since the last

	window      int
	pace        pace
	nextWarning time.Duration
	waits       int // in a row
	healing     *desync
	healed      []time.Duration
	explaining  sync.WaitGroup
	scratch     []byte
}

func (g *guest) known() uint64 { return g.confirmed + uint64(len(g.queue)) }

// Tick implements rollback.Session.
func (g *guest) Tick() error {
	now := g.now()
	defer g.publish()
	if rate := g.connection.welcome.Rate; rate != g.p.Config().Rate {
		return fmt.Errorf("netplay: the host runs at %v Hz, and this program at %v", rate, g.p.Config().Rate)
	}
	g.sample()
	if err := g.listen(now); err != nil {
		return err
	}
	if g.ended && !g.started {
		return errors.Join(g.ending, errors.New("netplay: the match ended before this guest was in it"))
	}
	want, nudge := g.plan(now)
	g.engine.Report(rollback.Report{RoundTrip: g.pace.roundTrip, Nudge: nudge})
	if err := g.fixOwn(want); err != nil {
		return err
	}
	if g.inputIsDue(now) {
		g.sendInput(now)
	}
	if !g.started {
		return nil
	}
	g.noteWait(want <= g.engine.Shown() && !g.ended, now)
	if g.waits%showEvery != 0 && len(g.queue) == 0 {
		return nil
	}
	err := g.runTo(want, true)
	g.status.Confirmed, g.status.Ahead = g.confirmed, int(max(g.engine.Shown(), g.confirmed)-g.confirmed)
	g.status.RoundTrip, g.status.Delay = g.pace.roundTrip, g.pace.delay
	if err == nil && g.ended && len(g.queue) == 0 {
		g.p.Stop()
		err = g.ending
	}
	if g.healing != nil && g.engine.Stopping() && (err == nil || errors.Is(err, pipeline.ErrStopped)) {
		return fmt.Errorf("netplay: the run has ended in another state than the host's, after a desync in frame %d", g.healing.frame)
	}
	return err
}

// plan returns the frame after the last that this tick runs.
func (g *guest) plan(now time.Duration) (want uint64, nudge float64) {
	shown, known := g.engine.Shown(), g.known()
	if g.ended {
		return known, 0
	}
	spectating := g.status.Player == Nobody
	if !spectating && g.started {
		g.pace.adaptDelay(float64(shown)-float64(known), g.window, int((g.connection.options.MaxDelay+g.period/2)/g.period), g.period, now)
	}
	step, nudge := g.pace.step(now, g.period, shown, spectating)
	want = min(shown+uint64(step), known+uint64(g.window))
	if last := g.p.Config().Frames; last > 0 { // the run's last frame is never predicted
		want = min(want, last, max(last-1, known))
	}
	if i := slices.IndexFunc(g.queue, func(r record) bool { return r.last }); i >= 0 {
		want = min(want, known)
	}
	return want, nudge
}

func (g *guest) noteWait(waiting bool, now time.Duration) {
	if !waiting {
		g.waits, g.status.Waiting = 0, false
		return
	}
	g.waits++
	if g.status.Waits++; !g.status.Waiting && g.engine.Shown() >= g.known()+uint64(g.window) {
		if g.status.Waiting = true; now >= g.nextWarning {
			g.nextWarning = now + warnEvery
			g.logger.Warn("the guest is waiting for the host, having predicted as far as it may", "frame", g.engine.Shown(), "predicted", g.window, "waits", g.status.Waits)
		}
	}
}

// runTo brings the simulation to just before a frame. With show, Presentation stages see the last that it runs.
func (g *guest) runTo(want uint64, show bool) error {
	e := g.engine
	if g.wrong || len(g.queue) >= confirmBatch || g.known() > e.Number() || want <= e.Number() {
		if err := e.Rewind(g.wrong); err != nil {
			return err
		}
		if g.wrong {
			g.status.Rollbacks++
		}
		g.wrong = false
	}
	for e.Number() < want && !e.Stopping() {
		f := rollback.Frame{Hidden: !show || e.Number() < want-1}
		start := g.now()
		var err error
		if e.Number() == g.confirmed && len(g.queue) > 0 {
			err = g.confirm(f)
		} else {
			g.guess = append(g.guess[:0], g.newest...)
			if own := g.ownInput(e.Number()); own != nil && g.guess.of(g.status.Player) != nil {
				g.guess[g.status.Player] = own
			}
			g.post(g.guess, nil)
			f.Guessed = true
			err = e.Run(f)
		}
		if err != nil || !f.Hidden { // an observer that saves takes the predictions back, for the next tick to run
			return err
		}
		g.pace.noteCost(g.now() - start)
	}
	return nil
}

func (g *guest) confirm(f rollback.Frame) error {
	r := g.queue[0]
	g.events = g.seats.apply(r.changes, g.zero, g.events[:0])
	g.post(g.seats, g.events)
	f.Outside = r.outside
	err := g.engine.Run(f)
	if g.engine.Number() == g.confirmed {
		return err
	}
	g.queue[0] = record{}
	g.queue, g.confirmed = g.queue[1:], g.confirmed+1
	if err == nil && uint16(g.engine.Hash()) != r.hash && g.healing == nil {
		err = g.noteDesync(g.confirmed - 1)
	}
	return err
}

// ownInput returns what this process's player holds in a frame, or nil if that was never fixed.
func (g *guest) ownInput(frame uint64) []byte {
	if frame < g.ownFrom || frame >= g.ownTo || g.ownTo-frame > ownKept {
		return nil
	}
	return g.inputs[frame%ownKept]
}

// fixOwn gives the player's input to the frames before want, and those of the delay.
func (g *guest) fixOwn(want uint64) error {
	if g.status.Player == Nobody || !g.started {
		return nil
	}
	input, err := g.own()
	for ; g.ownTo < want+uint64(g.pace.delay); g.ownTo++ {
		if !bytes.Equal(input, g.ownInput(g.ownTo-1)) {
			g.owed = repeats
		}
		g.inputs[g.ownTo%ownKept] = input
	}
	return err
}

// inputIsDue reports whether this tick sends a datagram. One with no news only keeps time. It goes
// just after one of the host's, so that it shares a packet with the transport's acknowledgement.
func (g *guest) inputIsDue(now time.Duration) bool {
	g.quiet++
	answering := g.heard == now && g.quiet > g.quietFrames()+1
	return g.link != nil && (g.owed > 0 || answering || time.Duration(g.quiet)*g.period > 3*quietFor || g.pace.read.n < paceSamples/4)
}

func (g *guest) sendInput(now time.Duration) {
	g.owed, g.quiet = max(g.owed-1, 0), 0
	for first := max(g.known(), g.ownFrom, g.ownTo-min(g.ownTo, ownKept)); ; first += (g.ownTo - first + 1) / 2 {
		m := stampOf(now).append(appendNumbers(append(g.scratch[:0], kindInput), g.epoch, g.known()))
		m = appendNumbers(m, first)
		for frame := first; frame < g.ownTo; {
			from, input := frame, g.ownInput(frame)
			for frame < g.ownTo && bytes.Equal(g.ownInput(frame), input) {
				frame++
			}
			m = appendBytes(appendNumbers(m, frame-from), input)
		}
		if g.scratch = m; len(m) <= maxDatagram {
			g.status.Sent += uint64(len(m))
			g.link.send(outgoing{data: bytes.Clone(m)}, now)
			return
		}
	}
}

// Close implements rollback.Session.
func (g *guest) Close(error) {
	g.redial.stop()
	if g.link != nil {
		g.link.send(outgoing{data: []byte{kindLeave}, reliable: true}, g.now())
		g.link.hangUp()
		g.link.await()
	}
	g.reportUnexplained()
	g.explaining.Wait()
	g.end()
}
