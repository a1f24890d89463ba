package digest

// A digest's plan has every stage and inbox that the run has had, by name, in the order in
// which they came. So an index never changes its meaning, and a record of a later plan is
// translated as it comes in.

import (
	"slices"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// maxLaterNames is how many stages, or inboxes, may join a run. Any more share the last place.
const maxLaterNames = 256

// places translates the records of a plan that is not the first.
type places struct {
	stages, inboxes []int // by the record's index
	record          pipeline.Record
	first           pipeline.Plan
}

// replan follows a change of plan. Only the writer may call it.
func (d *Digest) replan(plan *pipeline.Plan) {
	d.lockFirst()
	defer d.mu.Unlock()
	d.catchUp()
	if d.places == nil {
		d.places = &places{first: d.plan}
	}
	p, all := d.places, d.plan
	all.Stages, all.Inboxes = slices.Clone(all.Stages), slices.Clone(all.Inboxes) // a reader may have the old ones
	known := map[string]int{}
	for i, s := range all.Stages {
		known[s.Name], all.Stages[i].After = i, nil
	}
	p.stages, p.inboxes = p.stages[:0], p.inboxes[:0]
	for _, s := range plan.Stages {
		i, ok := known[s.Name]
		if most := len(p.first.Stages) + maxLaterNames; !ok && len(all.Stages) >= most-1 {
			i, s = most-1, pipeline.StagePlan{Name: otherNames, Kind: "async", Every: 1} // which has no place in a critical path
		} else if !ok {
			i = len(all.Stages)
		}
		if s.After = slices.Clone(s.After); i == len(all.Stages) {
			all.Stages = append(all.Stages, s)
		}
		for at, before := range s.After {
			s.After[at] = p.stages[before]
		}
		all.Stages[i], p.stages = s, append(p.stages, i)
	}
	for _, in := range plan.Inboxes {
		i := slices.IndexFunc(all.Inboxes, func(other pipeline.InboxPlan) bool { return other.Name == in.Name && other.Topic == in.Topic })
		if i < 0 && len(all.Inboxes) < len(p.first.Inboxes)+maxLaterNames {
			all.Inboxes = append(all.Inboxes, in)
			d.inputs = append(d.inputs, newInputs(pipeline.Plan{Inboxes: []pipeline.InboxPlan{in}}, Options{Output: -1, Lean: true})...)
		}
		if i < 0 {
			i = len(all.Inboxes) - 1
		}
		p.inboxes = append(p.inboxes, i)
	}
	d.plan, d.store.plan = all, all
	d.judge.replan(all.Stages, slices.Clone(p.stages))
	if d.stages != nil {
		all.Groups = plan.Groups
		d.holders = d.groups.follow(all, false)
		d.stages = append(d.stages, newStageTimes(pipeline.Plan{Stages: all.Stages[len(d.stages):]}, Options{Lean: true})...)
		for i := range d.stages {
			d.stages[i].plan, d.stages[i].pooled = &all.Stages[i], pooled(&all.Stages[i])
		}
	}
}

// translate returns the record with the digest's indexes.
func (p *places) translate(r *pipeline.Record, all *pipeline.Plan) *pipeline.Record {
	to := &p.record
	stages, inboxes, spans := to.Stages[:0], to.Inboxes[:0], to.Spans[:0]
	if *to = *r; r.BacklogStage >= 0 {
		to.BacklogStage = p.stages[r.BacklogStage]
	}
	if r.Barrier == 0 { // only the frame was timed
		return to
	}
	to.Stages, to.Inboxes, to.Spans = stages, inboxes, spans
	to.Stages = append(to.Stages, make([]pipeline.StageTime, len(all.Stages))...)
	to.Inboxes = append(to.Inboxes, make([]pipeline.InboxTime, len(all.Inboxes))...)
	to.Spans = append(to.Spans, r.Spans...)
	for i, t := range r.Stages {
		to.Stages[p.stages[i]] = t
	}
	for i, t := range r.Inboxes {
		to.Inboxes[p.inboxes[i]] = t
	}
	for i := range to.Spans {
		to.Spans[i].Stage = p.stages[to.Spans[i].Stage]
	}
	return to
}

func (j *judge) replan(stages []pipeline.StagePlan, order []int) {
	more := len(stages) - len(j.plan)
	j.plan, j.order = stages, order
	j.usualStage, j.finish, j.via = slices.Grow(j.usualStage, more)[:len(stages)], slices.Grow(j.finish, more)[:len(stages)], slices.Grow(j.via, more)[:len(stages)]
}

// reorder puts a run's stages in the order of its last plan, and after those the ones that have left.
func reorder(run *report.Run, order []int) {
	moved, stages := slices.Repeat([]int{-1}, len(run.Stages)), make([]report.Stage, 0, len(run.Stages))
	place := func(i int) {
		if moved[i] < 0 {
			moved[i], stages = len(stages), append(stages, run.Stages[i])
		}
	}
	for _, i := range order {
		place(i)
	}
	for i := range run.Stages {
		place(i)
	}
	moveAll := func(indexes []int) []int {
		indexes = slices.Clone(indexes)
		for i := range indexes {
			indexes[i] = moved[indexes[i]]
		}
		return indexes
	}
	moveFrames := func(frames ...report.Frame) {
		for _, f := range frames {
			for i := range f.Ticks {
				f.Ticks[i].Stage = moved[f.Ticks[i].Stage]
			}
			for i := range f.Spans {
				f.Spans[i].Stage = moved[f.Spans[i].Stage]
			}
			slices.SortFunc(f.Ticks, func(a, b report.Tick) int { return a.Stage - b.Stage })
		}
	}
	for i := range stages {
		stages[i].After = moveAll(stages[i].After)
	}
	for i := range run.Spikes {
		spike := &run.Spikes[i]
		spike.Path = moveAll(spike.Path)
		moveFrames(append(slices.Clip(spike.Around), spike.Frame)...)
	}
	moveFrames(run.Recent...)
	moveFrames(run.Samples...)
	run.Stages = stages
}
