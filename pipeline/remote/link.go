package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/peer"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// link joins a pipeline to a server. Its fields belong to the frame.
type link struct {
	place
	at       Endpoint
	down, up ports
	peer     *peer.Peer

	world           *core.World
	ticks, statuses core.Feeder
	taken           []peer.Delivery
	snapshots       map[*port]wire.Section // the newest of each that this frame took
	ended, damage   error
	over            bool // the end has been acted on
}

// Join makes a pipeline, or a group of one, a client of a server: a player, a bot, a spectator, a gatherer, or
// a master with a [Server] of its own. The endpoint's name says which server, and
// must be of the role, as "game.players.alice" is of "players".
//
// The role's Down topics enter the frames as if its own stages wrote them, with a
// [Tick] for each tick and a [LinkStatus] for each change. What its stages emit
// on the Up topics leaves at the end of each frame, in one batch.
//
// A frame takes every tick that has come. Under pipeline.OnEvent it takes one, so
// the client runs in step with the server. The pipeline stops when the server does.
//
// The first Run or Step connects, and returns any refusal. A replay does not connect.
//
// A group that is loaded joins in the background, and a refusal fails the load. However its session
// ends, the pipeline goes on: the last [LinkStatus] is [Ended]. Unloading the group leaves the server.
func Join(in pipeline.Scope, at Endpoint, role Role) {
	l := &link{place: placeOf(in), at: at, snapshots: map[*port]wire.Section{}}
	var mistake error
	if l.down, l.up, mistake = role.ports(); mistake != nil {
		mistake = fmt.Errorf("remote: role %q: %w", role.Name, mistake)
	}
	parts := strings.Split(at.Name, ".")
	if mistake == nil && (len(parts) != 3 || parts[1] != role.Name) {
		mistake = fmt.Errorf(`remote: the name %q is not of the role %q, as "game.%s.alice" is`, at.Name, role.Name, role.Name)
	}
	// The names leave out the id, so that a journal replays under any.
	name := parts[0] + "." + role.Name
	l.addOwn("(from "+name+")", func(setup *stage.Setup) stage.Func {
		setup.Fail(mistake)
		setup.Cleanup(l.close)
		if l.declare(declaring(setup), "(link "+name+")"); l.loaded && mistake == nil {
			setup.Fail(l.start(setup.Context()))
		}
		return l.publish
	}, stage.Inline(), stage.Stateless())
	l.addOwn("(up "+name+")", func(setup *stage.Setup) stage.Func {
		declaring(setup).Sends = true
		for _, out := range l.up {
			out.from = out.client.ReadIn(declaring(setup))
		}
		return l.send
	})
	if !l.loaded {
		l.pipeline.ObserveRun(func(pipeline.Plan) error { return unlessCancelled(l.start(l.world.Context)) }, func() {})
	}
}

func (l *link) declare(s *core.Stage, inbox string) {
	l.world = s.World()
	for _, in := range l.down {
		if in.client.IsSnapshot() {
			in.to = in.client.WriteIn(s)
		} else {
			in.to = in.client.Gate(s, inbox, true)
		}
	}
	l.ticks = core.EventsOf[Tick]("").Gate(s, inbox, true)
	l.statuses = core.EventsOf[LinkStatus]("").Gate(s, inbox, true)
	s.OnGather(l.gather, l.waiting)
}

func (l *link) start(ctx context.Context) (err error) {
	if l.pipeline.Replaying() {
		return nil
	}
	if l.peer, err = l.at.peer(l.world.Logger, l.world.Idle.Unpark); err != nil {
		return err
	}
	ctx, cancel := untilStopped(ctx, l.world)
	defer cancel()
	if err = l.peer.Connect(ctx); err == nil {
		_, err = l.peer.Greet(ctx, wire.Hello, l.down.describe(), l.up.describe())
	}
	if err != nil {
		closePeer(l.peer)
	}
	return err
}

func (l *link) close() error {
	if l.peer != nil {
		closePeer(l.peer)
	}
	return nil
}

func closePeer(p *peer.Peer) {
	if unconfirmed := p.Close(); unconfirmed > 0 {
		p.Log.Warn("closing before the server has confirmed the last batches", "batches", unconfirmed)
	}
}

func (l *link) waiting() bool {
	return l.peer != nil && !l.over && (l.damage != nil || l.peer.Waiting())
}

func (l *link) gather() {
	if l.peer == nil || l.over { // a pipeline also gathers as it closes
		return
	}
	if len(l.snapshots) == 0 { // or publish was skipped, and still needs their memory
		l.peer.Recycle(l.taken)
	}
	l.taken, l.ended = l.peer.Take(l.taken[:0], l.pipeline.Config().Pace == pipeline.OnEvent)
	for i := range l.taken {
		d := &l.taken[i]
		if d.Status.Change != "" {
			status := statusOf(d.Status)
			*(*LinkStatus)(l.statuses.Feed(0, 1)) = LinkStatus(status)
			status.log(l.peer.Log)
			continue
		}
		if d.IsTick() {
			*(*Tick)(l.ticks.Feed(0, 1)) = Tick{Frame: d.Frame, Seq: d.Seq}
		}
		l.damage = cmp.Or(l.damage, l.down.each(d, func(in *port, section wire.Section) error {
			if !in.client.IsSnapshot() {
				return in.deliver(section, d.Frame, "")
			}
			l.snapshots[in] = section
			return nil
		}))
	}
	if end := cmp.Or(l.damage, l.ended); l.loaded && end != nil {
		status := Status{Peer: l.peer.Server, Change: Ended, Detail: end.Error()}
		*(*LinkStatus)(l.statuses.Feed(0, 1)), l.over = LinkStatus(status), true
		status.log(l.peer.Log)
	}
}

// publish is a stage because only a stage can publish snapshots, stop the run or fail it.
func (l *link) publish(f *stage.Frame) error {
	for in, section := range l.snapshots {
		l.damage = cmp.Or(l.damage, in.deliver(section, 0, ""))
	}
	clear(l.snapshots)
	if l.loaded {
		return nil // the gather tells of its end
	} else if l.damage != nil {
		return l.damage
	}
	if l.over = l.ended != nil; !errors.Is(l.ended, peer.ErrGoodbye) {
		return l.ended
	}
	f.Stop()
	return nil
}

func (l *link) send(f *stage.Frame) error {
	if l.over || !slices.ContainsFunc(l.up, func(out *port) bool { _, n := out.from.Batch(f.Number); return n > 0 }) {
		return nil
	}
	return l.peer.Send(f.Number, func(batch []byte, index []int) (_ []byte, err error) {
		for i, out := range l.up {
			if batch, err = out.appendSection(batch, index[i], out.values(out.from.Batch(f.Number)), f.Number); err != nil {
				return nil, err
			}
		}
		return batch, nil
	})
}
