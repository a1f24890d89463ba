package netplay

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/framerail/framerail/pipeline"
)

// A Harness runs hosts and guests on a fake clock and network, as fast as their frames allow,
// and the same each time for one seed. One goroutine uses it. Pipelines that are given its
// Listener, or a Connection from its Dial, are stepped by its Run, and closed by its Close.
type Harness struct {
	machine  *machine
	listener *Listener
	random   *rand.Rand
	now      time.Duration
	players  []*harnessed
	lines    map[*Connection]*fakeLine
}

type harnessed struct {
	*member
	due  time.Duration
	done bool
}

// NewHarness returns a harness with nothing in it.
func NewHarness(seed uint64) *Harness {
	h := &Harness{random: rand.New(rand.NewPCG(seed, 0)), lines: map[*Connection]*fakeLine{}, now: time.Second}
	h.machine = &machine{now: func() time.Duration { return h.now }, beside: func(work func()) { work() }, harness: h}
	h.listener = newListener(h.machine, "harness:1", nil)
	return h
}

// Listener returns the listener to give to [Host].
func (h *Harness) Listener() *Listener { return h.listener }

// Dial is the package's [Dial], to a host on the harness. options.Conditions are the link's.
func (h *Harness) Dial(invite string, options DialOptions) (*Connection, error) {
	line := new(fakeLine)
	c, err := connect(context.Background(), h.machine, invite, options, func(_ context.Context, c *Connection) (*link, []byte, error) {
		if h.now < line.cut {
			return nil, nil, errors.New("the link is cut")
		}
		guest, host := newLink(guestRoom, c.options.Conditions, h.random.Uint64()), newLink(hostRoom, Conditions{}, 0)
		var answer []byte
		guest.carrier, host.carrier = &fakeCarrier{h, guest, host, nil}, &fakeCarrier{h, host, guest, &answer}
		line.guest = guest
		h.listener.greet(c.hello, host)
		return guest, answer, nil
	})
	if err == nil {
		h.lines[c] = line
	}
	return c, err
}

type fakeLine struct {
	guest *link
	cut   time.Duration
}

// Cut starts an outage of a guest's link, in both directions.
func (h *Harness) Cut(c *Connection, lasting time.Duration) {
	line := h.lines[c]
	line.cut = h.now + lasting
	line.guest.in.cut, line.guest.out.cut = line.cut, line.cut
}

type fakeCarrier struct {
	h        *Harness
	from, to *link
	first    *[]byte // gets the first message, which a real dial waits for
}

func (c *fakeCarrier) carry(m outgoing) {
	if m.make != nil {
		m.data = m.make()
	}
	if c.first != nil {
		*c.first, c.first = m.data, nil
	} else if !c.to.arrive(m.data, m.reliable, m.due) {
		c.hangUp()
	}
}

func (c *fakeCarrier) hangUp() {
	at, _ := c.from.out.pass(c.h.now, true)
	c.to.arrive(nil, true, at)
}

func (c *fakeCarrier) await() {}

func (h *Harness) add(m *member) {
	h.players = append(h.players, &harnessed{member: m, due: h.now + time.Duration(h.random.Int64N(int64(m.period)))})
}

// Run lets simulated time pass. It closes each pipeline whose run ends, and returns at the first that fails.
func (h *Harness) Run(d time.Duration) error {
	for end := h.now + d; ; {
		h.players = slices.DeleteFunc(h.players, func(p *harnessed) bool { return p.done })
		if len(h.players) == 0 {
			h.now = end
			return nil
		}
		next := slices.MinFunc(h.players, func(a, b *harnessed) int { return cmp.Compare(a.due, b.due) })
		if next.due >= end {
			h.now = end
			return nil
		}
		h.now = next.due
		err := next.p.Step()
		next.due += next.period - time.Duration(next.engine.TakeNudge()*float64(next.period))
		if next.done = err != nil; errors.Is(err, pipeline.ErrStopped) {
			err = nil
		}
		if next.done {
			err = errors.Join(err, next.p.Close())
		}
		if err != nil {
			return err
		}
	}
}

// Close closes the pipelines that are still running.
func (h *Harness) Close() (err error) {
	for _, p := range h.players {
		err = errors.Join(err, p.p.Close())
	}
	return err
}
