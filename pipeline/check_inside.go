package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
)

// An inspection is the checker's eyes inside one run. The methods of a nil one do nothing.
type inspection struct {
	p     *Pipeline
	trial trial
	first bool
	probe *probe

	frames uint64
	calls  map[*core.Stage]uint64 // the hash of each stage's calls of Enable and Disable

	// Only in the first run.
	compared  map[string]bool // the stages that have had a result
	lent      []lentEvents
	published map[*result]lentSnapshot
	samples   []*sample
	jumped    bool
}

func (in *inspection) attach(p *Pipeline) {
	if in == nil {
		return
	}
	in.p, in.calls, in.compared, p.journal.inspector, p.inspector = p, map[*core.Stage]uint64{}, map[string]bool{}, in, in
	p.world.Probe = core.Probe{Blank: true, RunsFixed: true}
	if in.first {
		p.world.Probe.Emitted, in.published = in.noteLent, map[*result]lentSnapshot{}
	}
	if in.probe != nil {
		in.probe.attach(p, in.trial)
	}
}

// runs reports whether the stage is async, and yet is run and compared.
func (in *inspection) runs(s *core.Stage) bool { return in != nil && s.LandAfter > 0 }

// ignores reports whether the trial cannot make the result as the first run did.
func (in *inspection) ignores(r *result) bool {
	return in != nil && (r.calls && (in.trial.threads > 1 || in.trial.from != nil || in.trial.rewind) || r.presented && (in.trial.from != nil || in.trial.rewind))
}

// addCalls makes a result of a stage's own calls of Enable and Disable. In a replay
// those have no effect, since the recorded ones are fed instead.
func (in *inspection) addCalls(h *hasher, s *core.Stage) {
	if in != nil {
		h.add(&result{stage: s.Name, name: "calls of Enable and Disable", count: 1, local: true, calls: true, custom: func() uint64 {
			hash := in.calls[s]
			delete(in.calls, s)
			return hash
		}}, s)
	}
}

// noteSwitch is called by whoever calls Enable or Disable.
func (in *inspection) noteSwitch(name string, on bool) {
	if in == nil || in.p.threads > 1 || !calledFrom("core.(*Runner).Run", "core.(*topic).handle") {
		return
	}
	for _, s := range in.p.world.Busy() {
		in.calls[s] = xxhash.Sum64String(fmt.Sprint(in.calls[s], name, on))
	}
}

func (in *inspection) afterFrame(number uint64) error {
	in.frames++
	in.probe.afterFrame(number)
	if in.trial.pause && in.frames == 1 {
		time.Sleep(time.Second)
	}
	if in.trial.rewind && number+1 == in.trial.until-1 {
		in.trial.until = 0
		in.p.request(func() { in.p.journal.errs = append(in.p.journal.errs, in.p.journal.replayer.seek(0)) })
	}
	if !in.first {
		return nil
	}
	for _, r := range in.p.journal.hasher.results {
		if r.count > 0 && !r.calls && (r.opaque == nil || r.source != nil) {
			in.compared[r.stage] = true
		}
	}
	in.jumped = in.jumped || number+1 != in.frames
	in.takeSample()
	return cmp.Or(in.checkLent(number), in.checkSnapshots(number))
}

// report follows the first run.
func (in *inspection) report() error {
	if len(in.compared) == 0 {
		return errors.New("pipeline: Check had nothing to compare, since no stage emitted an event, published a snapshot or has state; declare state with Setup.State or Setup.Hash")
	}
	var unseen, outside []string
	for _, s := range in.p.plan.stages {
		if s.Outside() && !in.runs(s) {
			outside = append(outside, s.Name)
		} else if !in.compared[s.Name] && !s.Stateless && !s.Presentation {
			unseen = append(unseen, s.Name)
		}
	}
	logger := in.p.config.Logger
	if unseen != nil {
		logger.Warn("these stages made nothing that the check can compare", "stages", strings.Join(unseen, ", "))
	}
	if outside != nil {
		logger.Info("the output of async and External stages is input, so the check does not compare it", "stages", strings.Join(outside, ", "))
	}
	if err := in.p.plan.unsaveable; err != nil {
		logger.Info("the check does not try restores", "why", err)
	}
	return nil
}

// A sample is a checkpoint of the first run.
type sample struct {
	checkpoint *Checkpoint
	fields     map[string]uint64 // the hashes of what the stages' own values held, by path
	forgotten  string            // which of those a restore did not bring back
}

// takeSample saves the run ever more seldom.
func (in *inspection) takeSample() {
	p := in.p
	if n := len(in.samples); p.plan.unsaveable != nil || n > 0 && p.number < in.samples[n-1].checkpoint.Frame()*3/2+1 {
		return
	}
	c := new(Checkpoint)
	if p.save(c) != nil {
		return
	}
	data, err := c.MarshalBinary()
	if read := new(Checkpoint); err == nil && read.parse(data) == nil && len(in.samples)%2 == 1 {
		c = read
	} else if err != nil && len(in.samples) == 0 {
		p.config.Logger.Warn("checkpoints can be kept in memory, but not written", "why", err)
	}
	in.samples = append(in.samples, &sample{checkpoint: c, fields: plainFields(p)})
}

// plainFields hashes the plain fields of the simulation's stages, and of what they share.
func plainFields(p *Pipeline) map[string]uint64 {
	fields := map[string]uint64{}
	add := func(name string, v reflect.Value) {
		if c := state.TypeOf(v.Type()).Plain(); c != nil {
			fields[name], _ = c.Hash(v.Addr().UnsafePointer(), 1) // one that cannot be hashed never differs
		}
	}
	for _, s := range p.plan.stages {
		for _, pointer := range slices.Concat([]any{s.Value()}, s.Uses, s.Mutates) {
			v := reflect.ValueOf(pointer)
			if v.Kind() != reflect.Pointer || !s.Saved() || s.Outside() {
				continue
			}
			if v = v.Elem(); readyMade(v.Type()) {
				continue
			} else if v.Kind() != reflect.Struct {
				add(fmt.Sprintf("a %v of stage %q", v.Type(), s.Name), v)
				continue
			}
			for field, value := range v.Fields() {
				add(fmt.Sprintf("%v.%s of stage %q", v.Type(), field.Name, s.Name), value)
			}
		}
	}
	return fields
}

// readyMade reports whether a type is one of this module's, whose scratch fields differ after any restore.
func readyMade(t reflect.Type) bool {
	module := path.Dir(reflect.TypeFor[Pipeline]().PkgPath())
	return strings.HasPrefix(t.PkgPath(), module+"/") && !strings.HasSuffix(t.PkgPath(), "_test")
}

// restored notes what a restore into a new pipeline has left different.
func (in *inspection) restored() {
	if in == nil || in.trial.from == nil {
		return
	}
	var paths []string
	for name, hash := range plainFields(in.p) {
		if was, ok := in.trial.from.fields[name]; ok && was != hash {
			paths = append(paths, name)
		}
	}
	const most = 8
	in.trial.from.forgotten = " If it is a variable that a closure holds, `framerail vet` names it."
	if slices.Sort(paths); paths != nil {
		in.trial.from.forgotten += " These were not restored: " + strings.Join(paths[:min(len(paths), most)], ", ") + "."
	}
}

// restoreTrials returns a trial for each sample, and one that goes back in the same pipeline.
func (in *inspection) restoreTrials(end uint64) (trials []trial) {
	const hint = "A stage keeps something between Ticks that it has not declared with Setup.State."
	if in.jumped || len(in.samples) == 0 { // frame numbers would not say where a sample lies
		return nil
	}
	for i, s := range in.samples {
		frame, until := s.checkpoint.Frame(), end
		if i%4 != 3 { // most faults show soon
			until = min(end, 2*frame+60)
		}
		if frame < end {
			trials = append(trials, trial{name: fmt.Sprintf("replay from a checkpoint of frame %d", frame), threads: 1, from: s, until: until, hint: hint})
		}
	}
	if end > 2 {
		trials = append(trials, trial{name: "replay that went back to frame 0", threads: 1, rewind: true, until: end, hint: hint})
	}
	return trials
}
