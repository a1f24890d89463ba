package timer

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/state"
)

const running = waiting

// modelTimer is the obvious implementation, which the wheel must match.
type modelTimer struct {
	handle            Timer
	due, period, last time.Duration
	phase             phase
	held              bool
}

type model struct {
	t         *testing.T
	random    *rand.Rand
	wheel     *Wheel[int]
	timers    []*modelTimer
	now       time.Duration
	unit      time.Duration
	delayBits int // few make many ties
}

func (m *model) delay() time.Duration {
	return m.unit * time.Duration(m.random.Int64N(1<<m.random.IntN(m.delayBits)))
}

func (m *model) act(inCallback bool) {
	d := m.delay()
	action := m.random.IntN(20)
	if action < 8 || len(m.timers) == 0 {
		timer := &modelTimer{phase: running, last: notFired, held: inCallback}
		if action == 0 {
			d += 40 * m.unit
			timer.period, timer.handle = d, m.wheel.Every(d, len(m.timers))
		} else {
			timer.handle = m.wheel.After(d, len(m.timers))
		}
		timer.due = m.now + d
		m.timers = append(m.timers, timer)
		return
	}
	timer := m.timers[len(m.timers)-1-m.random.IntN(min(len(m.timers), 60))]
	if action < 11 {
		if got := timer.handle.Stop(); got != (timer.phase == running) {
			m.t.Fatalf("Stop returned %v in phase %v", got, timer.phase)
		}
		timer.phase = ended
		return
	}
	if timer.period > 0 {
		d += 40 * m.unit
		timer.period = d
	}
	if got := timer.handle.Reset(d); got != (timer.phase != ended) {
		m.t.Fatalf("Reset returned %v in phase %v", got, timer.phase)
	} else if got {
		timer.due, timer.phase, timer.held = m.now+d, running, inCallback
	}
}

// first returns the running timer that is due first, or -1.
func (m *model) first() int {
	first := -1
	for i, timer := range m.timers {
		if timer.phase == running && !timer.held && (first < 0 || timer.due < m.timers[first].due) {
			first = i
		}
	}
	return first
}

func (m *model) advance() {
	if i := m.first(); i >= 0 && m.wheel.table.nextDue() > m.timers[i].due {
		m.t.Fatalf("nextDue is %v, after %v", m.wheel.table.nextDue(), m.timers[i].due)
	}
	m.now += m.delay() >> m.random.IntN(6)
	m.wheel.Advance(m.now, func(due time.Duration, i int) {
		timer := m.timers[i]
		if want := m.first(); i != want || due != timer.due || due > m.now {
			m.t.Fatalf("timer %d fired for %v at %v, want timer %d", i, due, m.now, want)
		}
		timer.last, timer.due = due, due+timer.period
		if timer.period == 0 {
			timer.phase = firing
		}
		if m.random.IntN(3) == 0 {
			m.act(true)
		}
		if timer.phase == firing {
			timer.phase = ended
		}
	})
	if i := m.first(); i >= 0 && m.timers[i].due <= m.now {
		m.t.Fatalf("timer %d, due at %v, has not fired at %v", i, m.timers[i].due, m.now)
	}
	count := 0
	for i, timer := range m.timers {
		timer.held = false
		if timer.handle.Running() != (timer.phase == running) {
			m.t.Fatalf("timer %d: wrong Running in phase %v", i, timer.phase)
		}
		if timer.phase != running {
			continue
		}
		count++
		if last, ok := timer.handle.LastFired(); ok != (timer.last != notFired) || ok && last != timer.last {
			m.t.Fatalf("timer %d last fired at %v, %v; want %v", i, last, ok, timer.last)
		}
	}
	if m.wheel.Len() != count {
		m.t.Fatalf("Len is %d, want %d", m.wheel.Len(), count)
	}
}

func scaled[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

func TestWheelMatchesModel(t *testing.T) {
	for seed := range scaled[uint64](150, 20) {
		random := rand.New(rand.NewPCG(seed, 1))
		m := &model{t: t, random: random, delayBits: 2 + random.IntN(13), unit: 1 + time.Duration(random.Int64N(1<<random.IntN(42)))}
		m.wheel = NewWheel[int](time.Duration(seed%3) * m.unit * 5)
		for range 30 {
			for range random.IntN(1 << random.IntN(10)) {
				m.act(false)
			}
			m.advance()
		}
	}
}

func collect[T any](w *Wheel[T], now time.Duration) (values []T) {
	w.Advance(now, func(_ time.Duration, value T) { values = append(values, value) })
	return values
}

func TestRepeatFiresOncePerElapsedPeriod(t *testing.T) {
	w := NewWheel[int](time.Second)
	w.Every(50*time.Millisecond, 0)
	for frame := range time.Duration(5) {
		if got := len(collect(w, (frame+1)*time.Second)); got != 20 {
			t.Fatalf("fired %d times in frame %d", got, frame)
		}
	}
}

func TestTiesFireInOrderOfCreation(t *testing.T) {
	w := NewWheel[int](time.Millisecond)
	timers := make([]Timer, 500)
	for i := range timers {
		timers[i] = w.After(time.Hour, i)
	}
	for _, timer := range slices.Backward(timers) {
		timer.Reset(time.Second)
	}
	if got := collect(w, time.Minute); len(got) != len(timers) || !slices.IsSorted(got) {
		t.Errorf("fired %v", got)
	}
}

func TestEndedAndZeroTimers(t *testing.T) {
	w := NewWheel[string](0)
	old := w.After(5, "old")
	collect(w, 9)
	if last, ok := old.LastFired(); last != 5 || !ok {
		t.Errorf("LastFired is %v, %v", last, ok)
	}
	if w.After(5, "new").id.index != old.id.index {
		t.Fatal("the slot was not used again")
	}
	want := w.Len()
	for _, timer := range []Timer{old, {}} {
		if _, fired := timer.LastFired(); timer.Stop() || timer.Reset(100) || timer.Running() || fired {
			t.Errorf("%v is alive", timer)
		}
	}
	if got := collect(w, 14); len(got) != want {
		t.Errorf("fired %v", got)
	}
}

func TestExtremeTimes(t *testing.T) {
	w := NewWheel[string](0)
	collect(w, 10)
	w.After(never, "never")
	w.After(-time.Hour, "now")
	w.Every(never/2, "half")
	if got := collect(w, 0); !slices.Equal(got, []string{"now"}) {
		t.Errorf("fired %v at a time in the past", got)
	}
	if got := collect(w, never); !slices.Equal(got, []string{"half"}) || w.Len() != 2 {
		t.Errorf("fired %v at the end of time, leaving %d", got, w.Len())
	}
}

// A wheel that rolls back must go on exactly as one that never made those calls.
func TestRollbackLeavesNoTrace(t *testing.T) {
	for seed := range scaled[uint64](100, 20) {
		random := rand.New(rand.NewPCG(seed, 5))
		m := &model{t: t, random: random, wheel: NewWheel[int](time.Duration(seed)), delayBits: 10, unit: 7}
		var undone []Timer
		for range 30 {
			for range random.IntN(20) {
				m.act(false)
			}
			before := m.wheel.Pending()
			m.wheel.Mark()
			failed := &model{t: t, random: random, wheel: m.wheel, now: m.now, delayBits: 10, unit: 7}
			for _, timer := range m.timers {
				failed.timers = append(failed.timers, new(*timer))
			}
			for range random.IntN(40) {
				failed.act(false)
			}
			m.wheel.Rollback()
			if after := m.wheel.Pending(); !slices.Equal(before, after) {
				t.Fatalf("seed %d: %v became %v", seed, before, after)
			}
			for _, timer := range failed.timers[len(m.timers):] {
				undone = append(undone, timer.handle)
			}
			if slices.ContainsFunc(undone, Timer.Stop) {
				t.Fatalf("seed %d: the handle of an undone timer has stopped one", seed)
			}
			m.advance()
		}
	}
}

func TestAWheelAndItsHandlesAreSavedAsPlainData(t *testing.T) {
	type saved struct {
		wheel *Wheel[string]
		fuse  Timer
	}
	first := saved{wheel: NewWheel[string](time.Millisecond)}
	first.wheel.Every(time.Second, "tick")
	first.fuse = first.wheel.After(time.Hour, "bang")
	collect(first.wheel, time.Second)
	var copied, loaded saved
	state.Copy(&copied, &first)
	data, err := state.Marshal(&first)
	if err == nil {
		err = state.Unmarshal(data, &loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []saved{copied, loaded, first} {
		if !s.fuse.Reset(time.Millisecond) || !slices.Equal(collect(s.wheel, 2*time.Second), []string{"bang", "tick"}) {
			t.Error("a copy does not go on as the wheel does")
		}
	}
	if size := unsafe.Sizeof(*first.wheel) + unsafe.Sizeof(*first.wheel.table); size > 400 {
		t.Errorf("an empty wheel takes %d bytes", size)
	} else {
		t.Logf("an empty wheel takes %d bytes", size)
	}
}

func TestPendingAndIDs(t *testing.T) {
	w := NewWheel[string](0)
	late, repeat := w.After(9, "late"), w.Every(4, "repeat")
	w.After(1, "stopped").Stop()
	want := []Pending[string]{{repeat.ID(), 4, 4, "repeat"}, {late.ID(), 9, 0, "late"}}
	if got := w.Pending(); !slices.Equal(got, want) {
		t.Errorf("pending: %v", got)
	}
	if w.Timer(ID{}).Stop() || !w.Timer(late.ID()).Stop() || late.Running() {
		t.Error("an ID does not lead to its timer")
	}
}

func panicOf(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return ""
}

func TestMisusePanicsAndLeavesTheWheelWhole(t *testing.T) {
	w := NewWheel[int](0)
	w.After(1, 1)
	w.After(2, 2)
	repeat := w.Every(3, 3)
	paced := NewWheel[int](MaxFiringsPerStep * time.Microsecond)
	fastest := paced.Every(time.Microsecond, 0)
	if got := len(collect(paced, MaxFiringsPerStep*time.Microsecond)); got != MaxFiringsPerStep {
		t.Errorf("the shortest period fired %d times", got)
	}
	for want, misuse := range map[string]func(){
		"999ns, but its firings could not keep up below 1µs": func() { paced.Every(999, 0) },
		"5ns, but its firings could not keep up below 1µs":   func() { fastest.Reset(5) },
		"period is 0s":   func() { w.Every(0, 0) },
		"period is -1ns": func() { repeat.Reset(-1) },
		"callback":       func() { w.Advance(3, func(time.Duration, int) { collect(w, 4) }) },
	} {
		if got := panicOf(misuse); !strings.Contains(got, want) {
			t.Errorf("panic %q lacks %q", got, want)
		}
	}
	if got := collect(w, 3); !slices.Equal(got, []int{2, 3}) {
		t.Errorf("fired %v", got)
	}
}

func TestEndedTimersLetGoOfTheirValues(t *testing.T) {
	w := NewWheel[*[64]byte](0)
	stopped, fired := new([64]byte), new([64]byte)
	watched := []weak.Pointer[[64]byte]{weak.Make(stopped), weak.Make(fired)}
	w.After(9, stopped).Stop()
	w.After(1, fired)
	collect(w, 1)
	runtime.GC()
	if watched[0].Value() != nil || watched[1].Value() != nil {
		t.Error("a value is still alive")
	}
	runtime.KeepAlive(w)
}

func TestSteadyUseDoesNotAllocate(t *testing.T) {
	w := NewWheel[int](time.Millisecond)
	w.Every(3*time.Millisecond, 0)
	idle, now := w.After(time.Hour, 0), time.Duration(0)
	if n := alloctest.PerRun(8, func() { // several runs, so that a stray allocation by the runtime rounds away
		for range scaled(5000, 500) {
			w.After(20*time.Millisecond, 1)
			w.After(time.Minute, 2).Stop()
			idle.Reset(time.Hour)
			now += time.Millisecond
			w.Advance(now, func(time.Duration, int) {})
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMemoryPerTimer(t *testing.T) {
	const count, valueSize = 50_000, 8
	timers, random := make([]Timer, count), rand.New(rand.NewPCG(1, 1))
	before := heap()
	w := NewWheel[int64](time.Millisecond)
	for i := range 3 * count { // repeats that come and go are the worst case
		timers[i%count].Stop()
		timers[i%count] = w.Every(time.Second+time.Duration(random.Int64N(int64(time.Minute))), 0)
	}
	if each := (heap()-before)/count - valueSize; each > 112 {
		t.Errorf("%d bytes a timer", each)
	} else {
		t.Logf("%d bytes a timer", each)
	}
	runtime.KeepAlive(timers)
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestBurstIsGivenBackAroundItsSurvivors(t *testing.T) {
	const count, stride = 100_000, 101
	timers := make([]Timer, count)
	before := heap()
	w, now := NewWheel[int](time.Second), time.Duration(0)
	idle := func(d time.Duration) (fired []int) {
		for end := now + d; now < end; {
			now += 50 * time.Millisecond
			fired = append(fired, collect(w, now)...)
		}
		return fired
	}
	for i := range timers {
		timers[i] = w.After(time.Hour, i)
	}
	// Two rounds, so that some timers move twice.
	for _, keep := range []int{stride, 10 * stride} {
		for i, timer := range timers {
			if i%keep != 0 {
				timer.Stop()
			}
		}
		idle(time.Minute)
		if held := heap() - before; held > 200_000 {
			t.Errorf("%d timers hold %d bytes", w.Len(), held)
		}
	}
	var want []int
	for i, timer := range timers {
		if survives := i%(10*stride) == 0; timer.Reset(time.Second) != survives {
			t.Fatalf("timer %d: Reset returned %v", i, !survives)
		} else if survives {
			want = append(want, i)
		}
	}
	if got := idle(time.Second); !slices.Equal(got, want) {
		t.Errorf("fired %v", got)
	}
	if idle(time.Minute); len(w.table.slots) != 0 || w.table.nextDue() != never {
		t.Errorf("%d slots remain, and work at %v", len(w.table.slots), w.table.nextDue())
	}
}

// The model's timers sit among a burst's, and move when its memory is given back.
func TestWheelMatchesModelThroughBursts(t *testing.T) {
	for seed := range scaled[uint64](12, 2) {
		m := &model{t: t, random: rand.New(rand.NewPCG(seed, 2)), wheel: NewWheel[int](0), delayBits: 12, unit: 100 * time.Millisecond}
		for range 3 {
			var burst []Timer
			for range 300 {
				for range m.random.IntN(1 << (seed%3*2 + 4)) {
					burst = append(burst, m.wheel.After(m.delay(), -1))
				}
				m.act(false)
			}
			for _, timer := range burst {
				timer.Stop()
			}
			for range 40 {
				m.act(false)
				m.advance()
			}
		}
	}
}

func TestLargeBatchesFireInOrder(t *testing.T) {
	type firing struct {
		due  time.Duration
		made int
	}
	random := rand.New(rand.NewPCG(3, 3))
	for _, delayBits := range []int{1, 8, 20, 60} {
		w, fired := NewWheel[int](0), []firing(nil)
		for i := range 20_000 {
			if timer := w.After(time.Duration(random.Int64N(2<<random.IntN(delayBits))), i); i%3 == 0 {
				timer.Stop()
			}
		}
		want := w.Len()
		w.Advance(never, func(due time.Duration, made int) { fired = append(fired, firing{due, made}) })
		if len(fired) != want || !slices.IsSortedFunc(fired, func(a, b firing) int { return cmp.Or(cmp.Compare(a.due, b.due), a.made-b.made) }) {
			t.Errorf("%d bits: %d of %d fired, or out of order", delayBits, len(fired), want)
		}
	}
}
