package netplay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/pipeline"
)

const (
	redialEvery = 500 * time.Millisecond
	// A host that is paused is silent too, so a guest waits longer than a host before it gives up a link.
	redialAfter = 3 * dropAfter
)

// listen reads what the host has sent, and keeps the link up.
func (g *guest) listen(now time.Duration) error {
	if g.ended {
		return nil
	}
	if g.link == nil {
		if err := g.dialAgain(now); err != nil || g.link == nil {
			return err
		}
	}
	if !g.asked {
		g.asked, g.heard = true, now
		g.ask(askToStart, 0)
	}
	g.inbox, _ = g.link.receive(g.inbox[:0], now)
	defer clear(g.inbox)
	for _, m := range g.inbox {
		g.heard, g.status.Received = now, g.status.Received+uint64(len(m.data))
		if err := g.read(m); err != nil || g.ended {
			return err
		}
	}
	if g.link.dead || g.epoch > 0 && now-g.heard > redialAfter || len(g.queue) > g.frames(maxBehind+g.transfer) {
		g.logger.Warn("the guest has lost touch with the host, and is dialling again", "frame", g.confirmed)
		g.link.hangUp()
		g.link, g.asked, g.epoch, g.redial.since = nil, false, 0, now
	}
	return nil
}

func (g *guest) ask(why, frame uint64) {
	if g.askedAt = g.now(); g.link != nil {
		g.link.send(outgoing{data: appendNumbers([]byte{kindAsk}, why, frame), reliable: true}, g.askedAt)
	}
}

func (g *guest) read(m incoming) error {
	c := cursor{rest: m.data[1:]}
	switch m.data[0] {
	case kindFrames:
		g.readFrames(&c, m.at)
	case kindState:
		var head stateHead
		if err := parseJSON(c.bytes(), kindState, &head); err != nil {
			return err
		}
		if g.askedAt > 0 {
			g.transfer, g.askedAt = m.at-g.askedAt, 0
		}
		return g.readState(head, c.rest)
	case kindEarlyState:
		g.early = c.rest
	case kindEnd:
		if g.ended = true; len(c.rest) > 0 {
			g.ending = fmt.Errorf("netplay: %.1000s", printable(string(c.rest)))
		}
	default:
		c.bad = true
	}
	if c.bad {
		return errMalformed
	}
	return nil
}

func (g *guest) readFrames(c *cursor, at time.Duration) {
	epoch, end, sent, held, since, count := c.number(), c.number(), c.stamp(), c.number(), c.number(), c.number()
	if c.bad = c.bad || count > end || since > end; c.bad {
		return
	}
	if held > 0 && (epoch == g.epoch || g.epoch == 0) {
		g.pace.note(timing{sent: sent.before(at), held: time.Duration(held-1) * time.Microsecond, arrived: at, readBefore: end - since, end: end}, g.period)
	}
	if epoch != g.epoch || epoch == 0 || end-count > g.known() {
		return
	}
	for frame := end - count; frame < end && !c.bad; frame++ {
		isNew := frame == g.known()
		r := c.record(isNew)
		if !isNew || c.bad {
			continue
		}
		me := g.status.Player
		guessed := g.ownInput(frame)
		if guessed == nil {
			guessed = g.newest.of(me)
		}
		g.queue, g.events = append(g.queue, r), g.newest.apply(r.changes, g.zero, g.events[:0])
		surprise := r.last || r.outside != nil || slices.ContainsFunc(r.changes, func(c change) bool { return c.player != me || c.kind != 0 })
		g.wrong = g.wrong || frame < g.engine.Number() && (surprise || !bytes.Equal(g.newest.of(me), guessed))
	}
}

func (g *guest) readState(head stateHead, packed []byte) error {
	if len(head.Seats) > MaxPlayers || head.Player < Nobody || head.Player >= MaxPlayers {
		return errMalformed
	}
	if err := g.checkProgram(head); err != nil {
		return err
	}
	if len(packed) == 0 {
		packed = g.early
	}
	if !g.started && g.base == nil {
		g.keepBase()
	}
	checkpoint, err := g.unpack(packed)
	if g.early = nil; errors.Is(err, errOtherBase) {
		g.ask(askWithNoBase, 0)
		return nil
	} else if err != nil {
		return err
	}
	healing := head.Healing && g.healing != nil
	if healing { // the host has sent all the frames up to its state
		if err := g.runTo(g.known(), false); err != nil {
			return err
		}
		g.explain(head.Results, checkpoint)
	}
	g.reportUnexplained()
	if g.engine.Stopping() {
		return pipeline.ErrStopped
	}
	if err := g.engine.Load(checkpoint, !healing); err != nil {
		return err
	}
	g.confirmed, g.queue, g.seats, g.newest = g.engine.Number(), nil, head.Seats, slices.Clone(head.Seats)
	if !healing {
		g.ownFrom, g.ownTo = g.confirmed, g.confirmed
		g.pace.restart(g.epoch > 0)
	}
	g.epoch, g.status.Player, g.started, g.wrong = head.Epoch, head.Player, true, false
	return nil
}

// checkProgram refuses a host whose game is plainly another.
func (g *guest) checkProgram(head stateHead) error {
	ours := g.engine.Simulation()
	for i, sides := range [2][2][]string{{head.Simulation, ours}, {ours, head.Simulation}} {
		for _, name := range sides[0] {
			if !slices.Contains(sides[1], name) {
				return fmt.Errorf("netplay: only %s has the stage %.100q; both must run the same simulation", [2]string{"the host", "this program"}[i], name)
			}
		}
	}
	if !slices.Equal(head.Simulation, ours) {
		return fmt.Errorf("netplay: the host has its stages in the order %.300q, and this program in the order %.300q; both must run the same simulation", strings.Join(head.Simulation, " "), strings.Join(ours, " "))
	}
	if head.Input != g.inputLayout() {
		return fmt.Errorf("netplay: a player's input is a %v here, and has other fields on the host; both must be the same version", g.codec.Type())
	}
	return nil
}

// redial is a guest's way back to its seat.
type redial struct {
	since, next time.Duration
	result      chan dialed // nil unless a dial is in progress
	cancel      context.CancelFunc
	failure     error
}

type dialed struct {
	link  *link
	err   error
	final bool
}

func (g *guest) dialAgain(now time.Duration) error {
	r := &g.redial
	if r.result == nil && now >= r.next {
		if patience := g.connection.options.Patience; now-r.since > patience {
			return fmt.Errorf("netplay: the host has been out of reach for %v: %w", patience, errors.Join(r.failure, errLost))
		}
		ctx, cancel := context.WithCancel(context.Background())
		result := make(chan dialed, 1)
		r.result, r.cancel = result, cancel
		g.beside(func() {
			l, w, err := g.connection.dial(ctx)
			result <- dialed{l, err, errors.Is(err, ErrRefused) && !w.Opening}
		})
	}
	select {
	case d := <-r.result:
		r.cancel()
		g.link, r.failure, r.result, r.next = d.link, d.err, nil, now+redialEvery
		if d.final {
			return d.err
		}
	default:
	}
	return nil
}

var errLost = errors.New("the link was lost")

func (r *redial) stop() {
	if r.result != nil {
		r.cancel()
		if d := <-r.result; d.link != nil {
			d.link.hangUp()
			d.link.await()
		}
	}
}
