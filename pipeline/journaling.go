package pipeline

import (
	"reflect"
	"slices"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
)

// journaling follows a run from inside, for HashRun, Record, Replay and Check, which share
// their hashes and their view of the outside. Thread 0 calls it while no synchronous stage
// runs. A nil one does nothing.
type journaling struct {
	p         *Pipeline
	plan      *plan // that the channels are those of
	hasher    hasher
	inputs    []outsideInput
	recorder  *recorder   // nil unless recording
	replayer  *replayer   // nil unless replaying
	inspector *inspection // nil except under Check
	gathered  func()      // nil except under a debugger
	errs      []error     // that did not stop the run, for its end
}

func (p *Pipeline) journaled() *journaling {
	if p.journal == nil {
		p.journal = &journaling{p: p}
		p.journal.hasher.run.Reset()
		p.world.Hashing.Store(true)
	}
	return p.journal
}

// prepare comes before any Init. It may change the config, and set the world to Replaying.
func (j *journaling) prepare() error {
	if j == nil || j.replayer == nil {
		return nil
	}
	return j.replayer.open()
}

// start comes once the plan is linked.
func (j *journaling) start() error {
	if j == nil {
		return nil
	}
	err := j.follow()
	if err == nil && j.replayer != nil {
		err = j.replayer.start()
	}
	if err == nil && j.recorder != nil { // last, so that a refused plan leaves no file
		err = j.recorder.start()
	}
	return err
}

// follow lists the channels again if the plan has changed.
func (j *journaling) follow() error {
	if j.plan == j.p.plan {
		return nil
	}
	if j.plan, j.inputs = j.p.plan, nil; j.replayer != nil {
		j.replayer.plan = nil // it holds the results that are about to be replaced
	}
	err := j.hasher.list(j.p, j.inspector)
	if j.recorder != nil || j.replayer != nil {
		err = join(err, j.listInputs())
	}
	return err
}

// feedControls and feedInputs come before the gather, and before and after changes to the plan.
func (j *journaling) feedControls() error {
	if j == nil || j.replayer == nil {
		return nil
	}
	return j.replayer.feedControls()
}

func (j *journaling) feedInputs() error {
	if j == nil {
		return nil
	}
	if err := j.follow(); err != nil || j.replayer == nil {
		return err
	}
	return j.replayer.feedInputs()
}

// afterGather comes before any handler or stage runs.
func (j *journaling) afterGather(number uint64) {
	if j == nil || j.p.world.Guessing() {
		return
	}
	if j.recorder != nil && j.recorder.writer != nil {
		j.recorder.writeInputs(number)
	}
	if j.inspector != nil {
		j.inspector.probe.look(number, "")
	}
	if j.gathered != nil {
		j.gathered()
	}
}

// inOrder reports whether the frame's stages must run one at a time, for a debugger to look between them.
func (j *journaling) inOrder() bool { return j != nil && j.gathered != nil }

// afterFrame comes after the barrier, also when a stage has failed. It adds to the failures.
func (j *journaling) afterFrame(number uint64, at slot, failures []error) []error {
	errs := [...]error{j.hasher.hashFrame(number, j.p.pool.Leader()), nil, nil, nil}
	if report := j.p.world.Hashed; report != nil && errs[0] == nil {
		for _, r := range j.hasher.results {
			report(r.name, r.source == nil, r.count, r.hash)
		}
	}
	if errs[0] == nil && j.recorder != nil && j.recorder.writer != nil {
		errs[1] = j.recorder.writeResults(number, at, failures)
	}
	if errs[0] == nil && j.inspector != nil {
		errs[2] = j.inspector.afterFrame(number)
	}
	if errs[0] == nil && j.replayer != nil {
		errs[3] = j.replayer.compareAndAdvance(failures)
	}
	for _, err := range errs {
		if err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// restored follows a restore.
func (j *journaling) restored(c *Checkpoint) {
	j.inspector.restored()
	if j.hasher.run = c.digest; j.recorder != nil && j.recorder.writer != nil {
		j.recorder.keyframe(true)
	}
}

// close comes at the end, even if prepare or start never did.
func (j *journaling) close() error {
	if j == nil {
		return nil
	}
	if j.recorder != nil {
		j.errs = append(j.errs, j.recorder.closer()())
	}
	if j.replayer != nil && j.replayer.reader != nil {
		j.errs = append(j.errs, j.replayer.reader.Close())
	}
	return join(j.errs...)
}

// An outsideInput is a source that is recorded, and fed back in a replay.
type outsideInput struct {
	core.Source
	channel journal.Channel
	codec   *codec.Codec
	late    bool // an External stage's, so known only once the frame has run
}

// normalize has stages see now the times that they will see in the replay.
func (in *outsideInput) normalize(frame uint64) {
	if in.codec.HasTime() {
		in.codec.Normalize(in.Batch(frame))
	}
}

// controlCount is how many of the inputs, which come first, belong to no plan.
const controlCount = 3

// presents reports whether an async stage only shows the run, so that a journal leaves its output out and a replay
// runs it. In a plan that can be saved, nothing of a Presentation stage reaches the simulation except by an inbox.
func (j *journaling) presents(s *core.Stage) bool {
	return s.Async && s.Presentation && s.Proxy == nil && j.plan.unsaveable == nil && j.inspector == nil
}

// listInputs lists all that can differ between two runs: controls, inboxes, and then
// the output of async and External stages in plan order.
func (j *journaling) listInputs() error {
	var mistakes []error
	add := func(source core.Source, role journal.Role, late bool) {
		about := source.About()
		if about.Plumbing() {
			role = journal.RoleControl
		}
		channel, err := journal.NewChannel(role, about.Owner, about.Topic.String(), about.Type)
		c, _ := codec.For(about.Type) // NewChannel has reported any error.
		mistakes, j.inputs = append(mistakes, err), append(j.inputs, outsideInput{source, channel, c, late})
	}
	p := j.p
	for _, control := range [controlCount]core.Source{p.changes.switches, p.changes.landings, p.files.results} {
		add(control, journal.RoleControl, false)
	}
	for _, in := range p.plan.inboxes {
		add(in.Stream(), journal.RoleInbox, false)
	}
	for _, s := range p.plan.stages {
		if !s.Outside() || j.inspector.runs(s) {
			continue
		}
		if j.replayer != nil {
			s.Fed = !j.presents(s)
		}
		if j.presents(s) {
			continue
		}
		first := len(j.inputs)
		for _, source := range s.Sources() {
			add(source, journal.RoleAsync, s.External)
		}
		// Others read an External stage's output before it is recorded.
		own := slices.DeleteFunc(slices.Clone(j.inputs[first:]), func(in outsideInput) bool { return in.codec == nil || !in.codec.HasTime() })
		if s.External && len(own) > 0 && j.recorder != nil {
			s.AfterExternal = func(frame uint64) {
				for i := range own {
					own[i].normalize(frame)
				}
			}
		}
	}
	return join(mistakes...)
}

// channel describes r for a journal, as its events if whole is set and it has them.
func (r *result) channel(whole bool) (journal.Channel, error) {
	role := journal.RoleHash
	if !r.isEvents() {
		role = journal.RoleState
	} else if whole && r.custom == nil {
		return journal.NewChannel(journal.RoleEvent, r.stage, r.name, r.source.About().Type)
	}
	channel, err := journal.NewChannel(role, r.stage, r.name, reflect.TypeFor[uint64]())
	if r.codec != nil {
		channel.Hashed = r.codec.Layout()
	}
	return channel, err
}
