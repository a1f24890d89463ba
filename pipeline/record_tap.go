package pipeline

import (
	"reflect"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
)

// journaling is the one tap behind HashRun, Record and Replay, which share
// their hashes and their view of the outside.
type journaling struct {
	p        *Pipeline
	hasher   hasher
	recorder *recorder // nil unless recording
	replayer *replayer // nil unless replaying
}

func (p *Pipeline) journaled(call string) *journaling {
	p.mustBeBuilding(call)
	if p.journal == nil {
		p.journal = &journaling{p: p}
		p.journal.hasher.run.Reset()
		p.taps = append(p.taps, p.journal)
	}
	return p.journal
}

func (j *journaling) prepare(p *Pipeline) error {
	if j.replayer == nil {
		return nil
	}
	return j.replayer.open(p)
}

func (j *journaling) start(p *Pipeline) error {
	stateErr := j.hasher.start(p.world)
	if j.recorder == nil && j.replayer == nil {
		return stateErr
	}
	inputs, err := outsideInputs(p.world)
	err = join(stateErr, err)
	if err == nil && j.replayer != nil {
		err = j.replayer.start(inputs, j.hasher.results)
	}
	if err == nil && j.recorder != nil { // last, so that a refused plan leaves no file
		err = j.recorder.start(p, inputs, j.hasher.results)
	}
	return err
}

func (j *journaling) beforeFrame(number uint64) error {
	if j.replayer == nil {
		return nil
	}
	return j.replayer.feed(number)
}

func (j *journaling) afterGather(number uint64) {
	if j.recorder != nil {
		j.recorder.writeInputs(number)
	}
}

func (j *journaling) afterFrame(number uint64, failures []error) error {
	if err := j.hasher.hashFrame(number, j.p.pool.Leader()); err != nil {
		return err
	}
	var recordErr, replayErr error
	if j.recorder != nil {
		recordErr = j.recorder.writeResults(number, failures)
	}
	if j.replayer != nil {
		replayErr = j.replayer.compareAndAdvance(failures)
	}
	return join(recordErr, replayErr)
}

func (j *journaling) close() error {
	var recordErr, replayErr error
	if j.recorder != nil {
		recordErr = j.recorder.close(j.hasher.run.Sum64())
	}
	if j.replayer != nil {
		replayErr = j.replayer.close()
	}
	return join(recordErr, replayErr)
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

// normalizeExternal does that for External stages, whose output others read before it is recorded.
func normalizeExternal(w *core.World, inputs []outsideInput) {
	for _, s := range w.Stages {
		var timed []*outsideInput
		for i := range inputs {
			if in := &inputs[i]; in.late && in.channel.Source == s.Name && in.codec.HasTime() {
				timed = append(timed, in)
			}
		}
		if timed != nil {
			s.AfterExternal = func(frame uint64) {
				for _, in := range timed {
					in.normalize(frame)
				}
			}
		}
	}
}

func outsideInputs(w *core.World) ([]outsideInput, error) {
	external := map[string]bool{}
	for _, s := range w.Stages {
		external[s.Name] = s.External && !s.Async
	}
	var inputs []outsideInput
	var mistakes []error
	for _, source := range w.Outside() {
		about := source.About()
		isInbox := about.Kind == core.NetworkInbox || about.Kind == core.InputInbox
		role := journal.RoleAsync
		if about.Plumbing() {
			role = journal.RoleControl
		} else if isInbox {
			role = journal.RoleInbox
		}
		channel, err := journal.NewChannel(role, about.Owner, about.Topic.String(), about.Type)
		c, _ := codec.For(about.Type) // NewChannel has reported any error.
		mistakes = append(mistakes, err)
		inputs = append(inputs, outsideInput{source, channel, c, !isInbox && external[about.Owner]})
	}
	return inputs, join(mistakes...)
}

// channel describes r for a journal, as its events if whole is set and it has them.
func (r *result) channel(whole bool) (journal.Channel, error) {
	role := journal.RoleHash
	if r.events == nil {
		role = journal.RoleState
	} else if whole {
		return journal.NewChannel(journal.RoleEvent, r.stage, r.name, r.events.About().Type)
	}
	channel, err := journal.NewChannel(role, r.stage, r.name, reflect.TypeFor[uint64]())
	if r.codec != nil {
		channel.Hashed = r.codec.Layout()
	}
	return channel, err
}
