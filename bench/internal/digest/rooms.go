package digest

// Invariants:
//   - Each Room has one writer at a time. Any goroutine may call Rooms.Fill.
//   - Rooms.mu guards the totals, and each Room's counts. A frame is judged outside it.
//   - Memory is fixed for each open room, and bounded for the totals, however many have closed.

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

const (
	// Stages and inboxes are summed by name. Those beyond this many share the last.
	maxNames   = 64
	otherNames = "(others)"

	worstRooms = 10
)

// Rooms sums up the frames of many pipelines.
type Rooms struct {
	mu sync.Mutex
	totals
	plan      pipeline.Plan // the stages of all rooms
	wall      []histogram   // by stage
	groups    groupTimes
	inputs    inputs
	spikes    []report.Spike
	maxSpikes int
	origin    time.Duration
	lastAt    time.Duration
	warmup    uint64

	open   map[*Room]struct{}
	opened uint64
	worst  []report.Room // of those that have closed
	counts []report.Stage
}

// Room is one pipeline's part in a Rooms.
type Room struct {
	all     *Rooms
	names   names
	warmup  uint64
	store   store
	frame   *frame
	judge   judge
	lastEnd time.Duration
	stages  []int // by the room's own index: that in all
	inboxes []int
	holders [][]int

	about  report.Room
	causes map[blame]uint64
	main   blame
}

// NewRooms returns an empty Rooms. Of the options it uses Points and Spikes.
func NewRooms(options Options) *Rooms {
	return &Rooms{totals: newTotals(options), maxSpikes: options.Spikes, open: map[*Room]struct{}{}}
}

// Open adds a room, whose first frames are left out.
func (all *Rooms) Open(name string, plan pipeline.Plan, warmup uint64, stats func() pipeline.Stats) *Room {
	r := &Room{all: all, names: names{stats: stats}, warmup: warmup, about: report.Room{Name: name}}
	r.follow(plan)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open[r] = struct{}{}
	all.opened++
	return r
}

// follow takes up the plan that the room's next frames refer to. What is usual is learned afresh.
func (r *Room) follow(plan pipeline.Plan) {
	all := r.all
	r.store, r.judge, r.stages, r.inboxes = newStore(plan), newJudge(plan), nil, nil
	r.frame = r.store.frames(1)[0]
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range plan.Stages {
		r.stages = append(r.stages, all.stageLike(s, r.stages))
	}
	for _, in := range plan.Inboxes {
		r.inboxes = append(r.inboxes, all.inboxLike(report.Inbox{Name: in.Name, Topic: in.Topic, Network: in.Network}))
	}
	all.plan.Threads, r.holders = max(all.plan.Threads, plan.Threads), all.groups.follow(plan, false)
}

// stageLike returns the index of the stage with s's name, and adds it if there is none.
func (all *Rooms) stageLike(s pipeline.StagePlan, earlier []int) int {
	if i := all.stageNamed(s.Name); i >= 0 {
		return i
	}
	if len(all.wall) == maxNames-1 {
		s = pipeline.StagePlan{Name: otherNames, Kind: "sync", Every: 1}
	}
	s.After = slices.Clone(s.After)
	for i, before := range s.After {
		s.After[i] = earlier[before]
	}
	all.plan.Stages, all.wall = append(all.plan.Stages, s), append(all.wall, newHistogram(medium, true))
	all.counts = append(all.counts, describe(s))
	return len(all.wall) - 1
}

func (all *Rooms) stageNamed(name string) int {
	i := slices.IndexFunc(all.counts, func(known report.Stage) bool { return known.Name == name })
	if i < 0 && len(all.counts) == maxNames {
		return maxNames - 1
	}
	return i
}

func (all *Rooms) inboxLike(in report.Inbox) int {
	if i := slices.IndexFunc(all.inputs, func(known input) bool { return known.about.Name == in.Name }); i >= 0 {
		return i
	}
	switch len(all.inputs) {
	case maxNames:
		return maxNames - 1
	case maxNames - 1:
		in = report.Inbox{Name: otherNames}
	}
	all.inputs = append(all.inputs, input{about: in, latency: newHistogram(medium, true)})
	return len(all.inputs) - 1
}

// Add takes in the room's next frame, and reports whether it counts.
func (r *Room) Add(record *pipeline.Record, outside Interference) (counts bool) {
	if record.Plan != nil {
		r.follow(r.names.follow(*record.Plan, record.Unloaded))
	}
	f, all := r.frame, r.all
	if r.store.tooSmallFor(len(record.Spans)) {
		r.store.grow(len(record.Spans))
	}
	r.store.fill(f, record, outside)
	f.behind, r.lastEnd = min(max(r.lastEnd-f.Due, 0), f.Start-f.Due), f.End
	var why verdict
	if f.Missed {
		why = r.judge.explain(f)
	}
	defer r.judge.learn(f)

	all.mu.Lock()
	defer all.mu.Unlock()
	if r.warmup > 0 {
		r.warmup--
		if all.warmup++; f.Missed {
			all.warmupMissed++
		}
		return false
	}
	if all.frames == 0 {
		all.origin = f.Due
	}
	all.lastAt = max(all.lastAt, f.Due-all.origin) // frames end out of order
	r.keepIfSpike(f, why)
	r.count(f, why)
	return true
}

// shared returns a blame in terms of the stages of all rooms.
func (r *Room) shared(b blame) blame {
	if b.stage > 0 {
		b.stage = int32(r.stages[b.stage-1] + 1)
	}
	return b
}

func (r *Room) count(f *frame, why verdict) {
	all, cause := r.all, r.shared(why.blame)
	all.count(f, point{frame: all.frames, at: all.lastAt, why: cause}, r.store.zoneName(why))
	for i := range f.Stages {
		if t := &f.Stages[i]; active(t) {
			all.wall[r.stages[i]].add(wall(t))
		}
	}
	all.groups.add(f.Stages, r.holders)
	for i, taken := range f.Inboxes {
		in := &all.inputs[r.inboxes[i]]
		if in.about.Events += uint64(taken.Events); taken.Oldest != 0 {
			in.latency.add(f.End - taken.Oldest)
		}
	}
	r.about.Frames++
	r.about.Worst = max(r.about.Worst, f.End-f.Due)
	if f.Missed {
		if r.about.Missed++; r.causes == nil {
			r.causes = map[blame]uint64{}
		}
		if r.causes[cause]++; r.causes[cause] >= r.causes[r.main] {
			r.main = cause
		}
	}
}

// keepIfSpike keeps the slowest frames, one for a room at most, so that one room cannot hide the rest.
func (r *Room) keepIfSpike(f *frame, why verdict) {
	all := r.all
	if full := len(all.spikes) == all.maxSpikes; f.End-f.Due <= r.about.Worst || full && f.End-f.Due <= all.spikes[all.maxSpikes-1].Frame.Latency() {
		return
	}
	if !f.Missed {
		why = r.judge.explain(f)
	}
	k := spike{frame: f, why: why, own: r.judge.own, parts: r.judge.parts, usual: r.judge.usual, path: r.judge.path}
	kept := k.report(&r.store, func(f *frame) report.Frame { return r.store.report(f, f.Due-all.lastAt) })
	kept.Room, kept.RoomFrame, kept.Frame.Number = r.about.Name, f.Number, all.frames
	for i := range kept.Path {
		kept.Path[i] = r.stages[kept.Path[i]]
	}
	for i, t := range kept.Frame.Ticks {
		kept.Frame.Ticks[i].Stage = r.stages[t.Stage]
	}
	for i, s := range kept.Frame.Spans {
		kept.Frame.Spans[i].Stage = r.stages[s.Stage]
	}
	all.spikes = append(slices.DeleteFunc(all.spikes, func(s report.Spike) bool { return s.Room == kept.Room }), kept)
	slices.SortFunc(all.spikes, func(a, b report.Spike) int { return cmp.Compare(b.Frame.Latency(), a.Frame.Latency()) })
	all.spikes = all.spikes[:min(len(all.spikes), all.maxSpikes)]
}

// Close takes the room out, and returns how many are left.
func (r *Room) Close() (open int) {
	all := r.all
	r.collect(new([maxNames]int))
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, r)
	all.worst = rankRoom(all.worst, r, true)
	return len(all.open)
}

// collect adds what the room's counters have gained to the totals, and its backlogs to the given list, by stage.
func (r *Room) collect(backlogs *[maxNames]int) {
	now, before, waiting := r.names.counts()
	all := r.all
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, c := range now {
		if i := all.stageNamed(name); i >= 0 {
			c.join(before[name], func(a, b uint64) uint64 { return a - b }).addTo(&all.counts[i])
			backlogs[i] += waiting[name]
		}
	}
}

// rankRoom puts r among the worst rooms, if it belongs there.
func rankRoom(worst []report.Room, r *Room, closed bool) []report.Room {
	about := r.about
	i, _ := slices.BinarySearchFunc(worst, about, func(a, b report.Room) int {
		return cmp.Or(cmp.Compare(b.Missed, a.Missed), cmp.Compare(b.Worst, a.Worst))
	})
	if i == worstRooms || about.Frames == 0 {
		return worst
	}
	about.Closed, about.Blame = closed, r.main.report(r.all.plan)
	return slices.Insert(worst, i, about)[:min(len(worst)+1, worstRooms)]
}

// Fill sets run's counts and distributions, and with detail its series and timelines.
func (all *Rooms) Fill(run *report.Run, detail bool) {
	const roomsInAPiece = 256
	piece := func(read func()) {
		all.mu.Lock()
		defer all.mu.Unlock()
		read()
	}
	var open []*Room
	var series []point
	var plan pipeline.Plan
	piece(func() {
		open = slices.AppendSeq(make([]*Room, 0, len(all.open)), maps.Keys(all.open))
		run.Rooms = &report.Rooms{Open: len(open), Opened: all.opened, Worst: slices.Clone(all.worst)}
	})
	var backlogs [maxNames]int
	for rooms := range slices.Chunk(open, roomsInAPiece) {
		piece(func() {
			for _, r := range rooms {
				run.Rooms.Worst = rankRoom(run.Rooms.Worst, r, false)
			}
		})
		for _, r := range rooms {
			r.collect(&backlogs)
		}
	}
	piece(func() {
		all.fill(run, all.plan)
		run.Warmup, run.Threads, run.Inboxes, run.Stages, plan = all.warmup, all.plan.Threads, all.inputs.report(), slices.Clone(all.counts), all.plan
		if detail {
			run.Curve, run.Spikes, series = all.latency.curve(), slices.Clone(all.spikes), slices.Clone(all.series.points)
		}
	})
	if detail {
		run.Series = reportSeries(series, plan)
	}
	fillGroups(run, &all.groups, piece)
	for i := range run.Stages {
		piece(func() { run.Stages[i].Wall, run.Stages[i].Backlog = all.wall[i].distribution(), backlogs[i] })
	}
}
