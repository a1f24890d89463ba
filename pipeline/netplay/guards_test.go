package netplay

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type stick struct{ X int8 }

func (s stick) Valid() bool { return s.X >= 0 }

// counter adds up what each seat has held.
func counter() (*pipeline.Pipeline, *[MaxPlayers]int) {
	p, sums := pipeline.New(pipeline.Config{Threads: 1, Logger: slog.New(slog.DiscardHandler)}), new([MaxPlayers]int)
	pipeline.NewInbox[[]string](p, "words")
	p.Add("sum", stage.New(func(s *stage.Setup) stage.Func {
		inputs := stage.Read[Input[stick]](s)
		stage.Read[[]string](s)
		s.State("sums", sums)
		return func(*stage.Frame) error {
			for _, in := range inputs.Events() {
				sums[in.Player] += int(in.Value.X)
			}
			return nil
		}
	}))
	return p, sums
}

// rig is a host, an honest guest in seat 0, and in seat 1 a link that the test writes to.
type rig struct {
	testing.TB
	*Harness
	host, honest *Session[stick]
	sums         *[MaxPlayers]int
	fair, rogue  *Connection
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, Harness: NewHarness(1)}
	t.Cleanup(func() { _ = r.Close() })
	var p *pipeline.Pipeline
	p, r.sums = counter()
	r.host = Host[stick](p, r.Listener(), HostOptions{Dedicated: true})
	var err, other error
	r.fair, err = r.Dial(r.host.Invite(), DialOptions{Evidence: t.TempDir()})
	if r.rogue, other = r.Dial(r.host.Invite(), DialOptions{}); errors.Join(err, other) != nil {
		t.Fatal(err, other)
	}
	p, _ = counter()
	r.honest = Join[stick](p, r.fair)
	r.run(3)
	r.send(appendNumbers([]byte{kindAsk}, askToStart, 0))
	r.run(3)
	return r
}

func (r *rig) run(frames int) {
	r.Helper()
	if err := r.Run(time.Duration(frames) * r.host.period); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) send(message []byte) { r.rogue.link.send(outgoing{data: message}, r.now) }

func (r *rig) input(ahead int, count uint64, input ...byte) []byte {
	m := stamp(1).append(appendNumbers([]byte{kindInput}, 1, 0))
	return appendBytes(appendNumbers(m, uint64(int(r.host.Status().Confirmed)+ahead), count), input)
}

func TestInputIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		ahead int
		input []byte
		want  int
	}{
		"in time": {2, []byte{1}, 8}, "late": {-5, []byte{1}, 10}, "stale": {-80, []byte{1}, 0}, "early": {600, []byte{1}, 0},
		"invalid": {2, []byte{0xff}, 0}, "oversize": {2, bytes.Repeat([]byte{1}, 500), 0}, "empty": {2, nil, 0},
	} {
		r := newRig(t)
		r.run(100)
		r.send(r.input(c.ahead, 1, c.input...))
		r.run(10)
		if refused := r.host.Status().Refused; r.sums[1] != c.want || r.sums[0] != 0 || (refused > 0) != (c.want == 0) {
			t.Errorf("an input that was %s gave %v, and %d were refused", name, r.sums[:2], refused)
		}
	}
}

// A restarted server listens before it has hosted its matches again.
func TestAGuestWaitsForItsMatchOnlyOnANewListener(t *testing.T) {
	for _, age := range []time.Duration{0, openingTime} {
		r := newRig(t)
		r.listener.began -= age
		r.Cut(r.fair, dropAfter+time.Second)
		matches := maps.Clone(r.listener.matches)
		clear(r.listener.matches)
		if err := r.Run(3 * dropAfter); errors.Is(err, ErrRefused) != (age > 0) {
			t.Fatalf("on a listener %v old, the guest's run gave %v", age, err)
		} else if err != nil {
			continue
		}
		maps.Copy(r.listener.matches, matches)
		if r.run(300); r.honest.Status().Confirmed+30 < r.host.Status().Confirmed {
			t.Errorf("the guest is not back: %+v", r.honest.Status())
		}
	}
}

func TestAnInputCannotBeTakenBack(t *testing.T) {
	r := newRig(t)
	r.send(r.input(5, 5, 1))
	r.send(r.input(5, 5, 9))
	if r.run(10); r.sums[1] != 5 {
		t.Errorf("the sum is %d", r.sums[1])
	}
}

func TestAGuestThatFloodsOrStallsDelaysNobody(t *testing.T) {
	r := newRig(t)
	r.run(30)
	before := r.honest.Status()
	for range 30 {
		for range 1000 {
			r.send(r.input(1, 1, 1))
			r.send(appendNumbers([]byte{kindAsk}, askToStart, 0))
		}
		r.run(1)
	}
	states := 0
	for _, m := range r.rogue.link.inbox {
		if m.data[0] == kindState {
			states++
		}
	}
	if refused := r.host.Status().Refused; refused < 50_000 || states > 2 {
		t.Errorf("%d messages were refused, and the state was sent %d times", refused, states)
	}
	r.run(600) // it reads nothing, and says nothing
	if after := r.honest.Status(); after.Waits != before.Waits || after.Confirmed < before.Confirmed+620 {
		t.Errorf("the other guest went from %+v to %+v", before, after)
	}
	if r.rogue.link.receive(nil, r.now); !r.rogue.link.dead {
		t.Error("the silent link was kept")
	}
}

func TestGarbageEndsOnlyItsOwnLink(t *testing.T) {
	r := newRig(t)
	r.send([]byte("GET / HTTP/1.1"))
	r.run(5)
	got, _ := r.rogue.link.receive(nil, r.now)
	if last := got[len(got)-1].data; last[0] != kindEnd || !strings.Contains(string(last), "could not read") || r.honest.Status().Waiting {
		t.Errorf("its last message was %q", last)
	}
}

// By the time that the state is there, so are more frames than a guest may otherwise fall behind.
func TestAStateThatIsSlowToComeIsNotAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.run(60)
	c, err := r.Dial(r.host.Invite(), DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	c.link.in.ordered = r.now + 2*maxBehind
	p, _ := counter()
	late := Join[stick](p, c)
	r.run(late.frames(2*maxBehind + time.Second))
	if s := late.Status(); r.lines[c].guest != c.link || s.Waiting || s.Confirmed+10 < r.host.Status().Confirmed {
		t.Errorf("it has %+v, and has dialled again: %v", s, r.lines[c].guest != c.link)
	}
}

func FuzzMessageToHost(f *testing.F) {
	r := newRig(f)
	for _, seed := range [][]byte{r.input(1, 3, 1), {kindLeave}, {kindAsk, 1, 2}, r.rogue.hello} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := newRig(t)
		stranger := newLink(hostRoom, Conditions{}, 0)
		stranger.carrier = &fakeCarrier{r.Harness, stranger, newLink(guestRoom, Conditions{}, 0), nil}
		r.Listener().greet(first, stranger)
		for _, message := range [][]byte{first, second} {
			r.send(message)
			r.run(4)
		}
		if s := r.honest.Status(); s.Desyncs > 0 || s.Waiting || r.sums[0] != 0 {
			t.Errorf("the other guest has %+v", s)
		}
	})
}

// A host can always end a guest's run, but never with a panic, nor by making it hang.
func FuzzMessageToGuest(f *testing.F) {
	r := newRig(f)
	for _, m := range r.rogue.link.inbox {
		f.Add(m.data)
	}
	next := record{changes: []change{{1, 0, []byte{1}}, {7, Joined, []byte("ada")}}, outside: []byte{1, 2, 3, 4, 1, 1, 0}}
	f.Add(next.append(appendNumbers(stamp(0).append(appendNumbers([]byte{kindFrames}, 1, r.host.Status().Confirmed+1)), 1, 0, 1)))
	f.Fuzz(func(t *testing.T, message []byte) {
		r := newRig(t)
		r.fair.link.arrive(append([]byte{}, message...), true, r.now)
		if err := r.Run(8 * r.host.period); errors.As(err, new(*pipeline.StageError)) {
			t.Error(err)
		}
	})
}

func FuzzInviteAndConditions(f *testing.F) {
	f.Add(invitation{"[::1]:4000", "a/b", new(hostKey)}.String())
	f.Add("lag=100ms, Jitter = 20ms,loss=0.5%")
	f.Fuzz(func(t *testing.T, text string) {
		if i, err := parseInvite(text); err == nil && !strings.Contains(i.address, "%") {
			if again, err := parseInvite(i.String()); err != nil || again.String() != i.String() {
				t.Errorf("%q came back as %q: %v", i, again, err)
			}
		}
		var c, again Conditions
		if c.Set(text) == nil && (again.Set(c.String()) != nil || again.String() != c.String()) {
			t.Errorf("%v came back as %v", c, again)
		}
	})
}

func TestConditions(t *testing.T) {
	var c Conditions
	if err := c.Set("lag=100ms, Jitter = 20ms,loss=5%,"); err != nil || c != (Conditions{100 * time.Millisecond, 20 * time.Millisecond, 0.05}) {
		t.Errorf("%v: %v", c, err)
	}
	for _, text := range []string{"lag=100", "loss=5", "loss=NaN%", "loss=101%", "lag=-1s", "ping=3ms"} {
		if c.Set(text) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestCostlyFramesDelayTheInput(t *testing.T) {
	const period = time.Second / 60
	for cost, want := range map[time.Duration]int{100 * time.Microsecond: 0, time.Millisecond: 4, 10 * time.Millisecond: 6} {
		var p pace
		for tick := range time.Duration(1200) {
			p.noteCost(cost)
			p.adaptDelay(12.5-float64(p.delay), 30, 6, period, tick*period)
		}
		if p.delay != want {
			t.Errorf("frames of %v gave a delay of %d, and not %d", cost, p.delay, want)
		}
	}
}
