package digest

import (
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

type cause uint8

const (
	noCause cause = iota
	behind
	backlog
	journal
	rollback
	wakeUp // from here to work, the collector and the OS can stretch a part
	gather
	fastPath
	queue
	work
	gc
	preemption
	causeCount
)

var causes = [causeCount]report.Cause{
	behind: report.Behind, backlog: report.Backlog, journal: report.Journal, wakeUp: report.WakeUp, gather: report.Gather,
	fastPath: report.FastPath, queue: report.Queue, work: report.Work, gc: report.GC, preemption: report.Preemption, rollback: report.Rollback,
}

// parts is a frame's latency, by cause.
type parts [causeCount]time.Duration

type blame struct {
	cause cause
	stage int32 // an index into the plan plus one, or 0
}

func (b blame) report(plan pipeline.Plan) report.Blame {
	out := report.Blame{Cause: causes[b.cause]}
	if b.stage > 0 {
		out.Stage = plan.Stages[b.stage-1].Name
	}
	return out
}

// A verdict is a blame, and the zone in which the time went.
type verdict struct {
	blame
	zone uint16 // its number plus one, or 0
}

// judge splits a frame's latency into causes, and blames the one that is furthest
// above its usual time. So a stage that always takes most of the frame is not
// blamed for another's spike; and if no frame is ever on time, nothing is usual
// and the largest part is blamed.
type judge struct {
	plan       []pipeline.StagePlan
	order      []int // of the stages, if that is not their own
	usual      parts
	usualStage []time.Duration
	learned    uint64
	usualZone  []time.Duration
	debts      debts
	zones      zoneTimes

	// Of the frame that was split last.
	parts  parts
	own    verdict // leaving out the frames before it
	path   []int
	finish []time.Duration // by stage: the longest chain of work that ends with it
	via    []int           // by stage: the one before it in that chain, or -1
}

func newJudge(plan pipeline.Plan) judge {
	n := len(plan.Stages)
	return judge{
		plan: plan.Stages, usualStage: make([]time.Duration, n), path: make([]int, 0, n), finish: make([]time.Duration, n), via: make([]int, n),
	}
}

// split divides the frame by its timeline. Between the post and the barrier, the
// longest chain of stages is work, and the rest is what more threads would save.
func (j *judge) split(f *frame) {
	chain := j.criticalPath(f)
	j.parts = parts{
		behind:   f.behind,
		wakeUp:   f.Start - f.Due - f.behind,
		backlog:  f.BacklogWait,
		journal:  f.JournalWait,
		rollback: f.RollbackCost,
		gather:   f.Gathered - f.Start - f.RollbackCost - f.BacklogWait + f.End - f.Barrier - f.JournalWait,
		fastPath: f.Posted - f.Gathered,
		work:     chain,
		queue:    f.Barrier - f.Posted - chain,
	}
}

func (j *judge) criticalPath(f *frame) (longest time.Duration) {
	j.path = j.path[:0]
	if len(f.Stages) == 0 {
		return f.Barrier - f.Posted
	}
	last := -1
	for i := range len(f.Stages) {
		if i >= len(j.order) && j.order != nil {
			break
		} else if j.order != nil {
			i = j.order[i]
		}
		j.finish[i], j.via[i] = 0, -1
		if !pooled(&j.plan[i]) {
			continue
		}
		for _, before := range j.plan[i].After {
			if j.finish[before] > j.finish[i] {
				j.finish[i], j.via[i] = j.finish[before], before
			}
		}
		if j.finish[i] += f.Stages[i].End - f.Stages[i].Start; j.finish[i] > longest {
			longest, last = j.finish[i], i
		}
	}
	for ; last >= 0; last = j.via[last] {
		if f.Stages[last].Ran {
			j.path = append(j.path, last)
		}
	}
	slices.Reverse(j.path)
	return longest
}

// learn follows the usual times. Once they have settled, a few frames are enough;
// the stride is prime so that it does not keep step with a periodic stage.
func (j *judge) learn(f *frame) {
	const settled, stride = 32, 31
	if f.Missed {
		return
	}
	j.debts = debts{}
	if j.learned++; j.learned > settled && j.learned%stride != 0 {
		return
	}
	weight := time.Duration(min(j.learned, 8))
	follow := func(usual *time.Duration, now time.Duration) {
		if weight > 1 {
			now = min(now, 2**usual+10*time.Microsecond) // one spike must not become usual
		}
		*usual += (now - *usual) / weight
	}
	j.split(f)
	for c, took := range j.parts {
		follow(&j.usual[c], took)
	}
	for i := range f.Stages {
		follow(&j.usualStage[i], wall(&f.Stages[i]))
	}
	j.zones.sum(f, -1)
	for _, zone := range j.zones.entered {
		j.usualZone = reaching(j.usualZone, zone)
		follow(&j.usualZone[zone], j.zones.took[zone])
	}
}

// explain returns the frame's main cause, and leaves its parts and path in j. A frame
// that starts behind has the cause of that, unless it lost more time itself.
func (j *judge) explain(f *frame) verdict {
	lost := j.explainOwn(f)
	inherited := j.debts.settle(f.behind)
	if f.Missed && !f.follower() {
		j.debts.add(j.own, f.own()-f.Period)
	}
	switch {
	case inherited.owed > 0 && (f.follower() || inherited.owed > float64(lost)):
		return inherited.verdict
	case f.follower():
		return verdict{blame: blame{cause: behind}}
	}
	return j.own
}

// explainOwn sets j.own, and returns the time beyond the usual that it stands for.
func (j *judge) explainOwn(f *frame) time.Duration {
	j.split(f)
	var excess parts
	for c, took := range j.parts {
		excess[c] = max(took-j.usual[c], 0)
	}
	stretched := wakeUp + largest(excess[wakeUp:work+1])
	stage := j.suspect(f, stretched)
	j.carveOut(gc, collected(f, stretched, stage), stretched, &excess)
	j.carveOut(preemption, cpuWait(f, stretched, stage), stretched, &excess)

	why := verdict{blame: blame{cause: backlog + largest(excess[backlog:])}}
	if excess[why.cause] == 0 { // nothing is unusual
		why.cause = backlog + largest(j.parts[backlog:])
	}
	switch why.cause {
	case backlog:
		stage = f.BacklogStage
	case gc, preemption:
	default:
		if stage = j.suspect(f, why.cause); stage >= 0 {
			why.zone = j.guiltyZone(f, stage)
		}
	}
	why.stage = int32(stage + 1)
	j.own = why
	return excess[why.cause]
}

func largest(times []time.Duration) cause { return cause(slices.Index(times, slices.Max(times))) }

// carveOut moves time that the world outside took from the part that it stretched
// most, and then from the others. Only time beyond the usual is moved, since the
// readings also cover idle time.
func (j *judge) carveOut(to cause, took time.Duration, first cause, excess *parts) {
	for _, from := range [...]cause{first, wakeUp, gather, fastPath, queue, work} {
		moved := min(took-j.parts[to], excess[from])
		j.parts[from], excess[from] = j.parts[from]-moved, excess[from]-moved
		j.parts[to], excess[to] = j.parts[to]+moved, excess[to]+moved
	}
}

// suspect returns the stage in a part that is furthest above its usual time, or -1.
func (j *judge) suspect(f *frame, part cause) int {
	suspect, worst := -1, time.Duration(0)
	consider := func(i int, took time.Duration) {
		if over := took - j.usualStage[i]; took > 0 && (suspect < 0 || over > worst) {
			suspect, worst = i, over
		}
	}
	switch part {
	case work:
		for _, i := range j.path {
			consider(i, wall(&f.Stages[i]))
		}
	case fastPath:
		for i := range f.Stages {
			if t := &f.Stages[i]; j.plan[i].Kind == "inline" || t.Handlers > 0 {
				consider(i, wall(t))
			}
		}
	}
	return suspect
}
