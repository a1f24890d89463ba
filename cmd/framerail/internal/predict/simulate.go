package predict

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// What the pipeline's own hand-offs cost between cores that share a cache. Starting a stage
// is not among them, since its measured time includes that.
const (
	sharingCost  = 30 * time.Nanosecond  // to claim a stage's ticket and to finish it
	crossingCost = 50 * time.Nanosecond  // for one thread to see what another has done
	loopCost     = 400 * time.Nanosecond // to open a loop to other threads and to close it
	claimCost    = 20 * time.Nanosecond  // to take some chunks
	takeOneIn    = 6                     // of a thread's share of the chunks that are left
	groupSize    = 8                     // threads that report to one counter
)

// joinCost is what the reports of more than two threads add to the end of a loop or a frame.
// Writes to one counter take turns, and the groups' counters then add up.
func joinCost(threads int) time.Duration {
	return time.Duration(max(min(threads, groupSize)-2, 0)+(threads-1)/groupSize) * crossingCost
}

// simulation schedules a model as the pipeline does: a free thread takes the ready
// stage with the longest chain ahead, or else helps with a loop; and a stage's own
// thread does nothing else until its loop is over.
type simulation struct {
	*model
	threads int
	states  []state // by task
	ready   []int   // tasks, the highest rank last
	loops   []int   // tasks whose loop has chunks left
	idle    []int
	agenda  agenda
	now     time.Duration
}

type state struct {
	waitingFor  int
	start, end  time.Duration
	thread      int
	step        int
	inLoop      bool
	left        int // chunks that nobody has taken
	piece, used int // where they start
	running     int // threads in its loop
}

// wakeUp is the moment at which a thread ends a piece of a task's work.
type wakeUp struct {
	at           time.Duration
	thread, task int
}

type agenda []wakeUp

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)        { *a = append(*a, x.(wakeUp)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// simulate returns the finished simulation. Its now is the time that the stages took.
func simulate(m *model, threads int) *simulation {
	s := &simulation{model: m, threads: threads, states: make([]state, len(m.tasks))}
	for thread := threads - 1; thread >= 0; thread-- {
		s.idle = append(s.idle, thread)
	}
	for i := range m.tasks {
		s.states[i].waitingFor = len(m.tasks[i].after)
	}
	for i := range m.tasks {
		if len(m.tasks[i].after) == 0 {
			s.release(i)
		}
	}
	for s.employ(); len(s.agenda) > 0; s.employ() {
		next := heap.Pop(&s.agenda).(wakeUp)
		s.now = next.at
		s.resume(next.thread, next.task)
	}
	s.now += joinCost(min(threads, len(m.tasks)))
	return s
}

func (s *simulation) after(d time.Duration, thread, task int) {
	heap.Push(&s.agenda, wakeUp{s.now + d, thread, task})
}

func (s *simulation) ifShared(cost time.Duration) time.Duration {
	if s.threads == 1 {
		return 0
	}
	return cost
}

func (s *simulation) release(task int) {
	if len(s.tasks[task].steps) == 0 { // it did not tick in this frame
		s.finish(task)
		return
	}
	i, _ := slices.BinarySearchFunc(s.ready, s.tasks[task].rank, func(other int, rank time.Duration) int { return cmp.Compare(s.tasks[other].rank, rank) })
	s.ready = slices.Insert(s.ready, i, task)
}

func (s *simulation) finish(task int) {
	if len(s.tasks[task].steps) > 0 {
		s.states[task].end = s.now
	}
	for _, next := range s.tasks[task].followers {
		if s.states[next].waitingFor--; s.states[next].waitingFor == 0 {
			s.release(next)
		}
	}
}

// employ gives work to idle threads. The one that was freed last goes first.
func (s *simulation) employ() {
	for i := len(s.ready) - 1; i >= 0 && len(s.idle) > 0; i-- {
		task, place := s.ready[i], len(s.idle)-1
		if s.tasks[task].thread0 {
			if place = slices.Index(s.idle, 0); place < 0 {
				continue
			}
		}
		s.begin(s.idle[place], task)
		s.idle, s.ready = slices.Delete(s.idle, place, place+1), slices.Delete(s.ready, i, i+1)
	}
	for len(s.idle) > 0 && len(s.loops) > 0 {
		last := len(s.idle) - 1
		s.takeChunks(s.idle[last], s.loops[0], crossingCost)
		s.idle = s.idle[:last]
	}
}

func (s *simulation) begin(thread, task int) {
	st, t := &s.states[task], &s.tasks[task]
	st.thread, st.start = thread, s.now
	delay := s.ifShared(sharingCost)
	if thread != 0 && len(t.after) == 0 || slices.ContainsFunc(t.after, func(before int) bool { return s.states[before].thread != thread }) {
		delay += crossingCost
	}
	s.after(delay+t.steps[0].serial, thread, task)
}

func (s *simulation) resume(thread, task int) {
	st, steps := &s.states[task], s.tasks[task].steps
	switch {
	case !st.inLoop && st.step == len(steps)-1:
		s.idle = append(s.idle, thread)
		s.finish(task)
	case !st.inLoop:
		st.inLoop, st.left, st.piece, st.used = true, steps[st.step].count, 0, 0
		s.loops = append(s.loops, task)
		s.takeChunks(thread, task, 0)
	case st.left > 0:
		st.running--
		s.takeChunks(thread, task, 0)
	default:
		if st.running--; thread != st.thread {
			s.idle = append(s.idle, thread)
		}
		if st.running == 0 {
			st.inLoop, st.step = false, st.step+1
			s.after(s.ifShared(loopCost)+joinCost(min(s.threads, steps[st.step-1].count))+steps[st.step].serial, st.thread, task)
		}
	}
}

func (s *simulation) takeChunks(thread, task int, delay time.Duration) {
	st := &s.states[task]
	pieces, cost := s.tasks[task].steps[st.step].chunks, 0.0
	for wanted := max(st.left/(takeOneIn*s.threads), 1); wanted > 0; {
		p := pieces[st.piece]
		n := min(wanted, p.count-st.used)
		cost, wanted, st.left = cost+float64(n)*p.each, wanted-n, st.left-n
		if st.used += n; st.used == p.count {
			st.piece, st.used = st.piece+1, 0
		}
	}
	if st.left == 0 {
		s.loops = slices.DeleteFunc(s.loops, func(other int) bool { return other == task })
	}
	st.running++
	s.after(delay+s.ifShared(claimCost)+time.Duration(cost), thread, task)
}

// longestChain returns the stages on the longest chain of simulated times.
func (s *simulation) longestChain() (chain []int) {
	length, via, last := make([]time.Duration, len(s.tasks)), make([]int, len(s.tasks)), -1
	for i, t := range s.tasks {
		via[i] = -1
		for _, before := range t.after {
			if length[before] > length[i] {
				length[i], via[i] = length[before], before
			}
		}
		if length[i] += s.states[i].end - s.states[i].start; last < 0 || length[i] > length[last] {
			last = i
		}
	}
	for ; last >= 0; last = via[last] {
		chain = append(chain, last)
	}
	return chain
}
