package pipeline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
)

// A probe watches one state or snapshot in a run, and takes its values in one frame.
type probe struct {
	stage, name string
	frame       uint64
	p           *Pipeline

	hashes map[uint64]uint64 // by frame
	values []sighting        // before the frame, after each stage that changed it, and at the end
}

type sighting struct {
	after string // a stage, or "" if it is not known which
	json  []byte
}

func (b *probe) attach(p *Pipeline, t trial) {
	b.p, b.hashes = p, map[uint64]uint64{}
	if t.threads == 1 { // or another stage could be changing it
		p.world.Probe.Ticked = func(s *core.Stage) { b.look(p.world.Number, s.Name) }
	}
}

func (b *probe) result() *result {
	results := b.p.journal.hasher.results
	if i := slices.IndexFunc(results, func(r *result) bool { return r.stage == b.stage && r.name == b.name && !r.isEvents() }); i >= 0 {
		return results[i]
	}
	return nil
}

func (b *probe) look(frame uint64, after string) {
	if b == nil || frame != b.frame {
		return
	}
	if r := b.result(); r != nil {
		if text := r.json(frame); len(b.values) == 0 || !bytes.Equal(text, b.values[len(b.values)-1].json) {
			b.values = append(b.values, sighting{after, text})
		}
	}
}

func (b *probe) afterFrame(frame uint64) {
	if b == nil {
		return
	}
	if r := b.result(); r != nil {
		b.hashes[frame] = r.hash
	}
	b.look(frame, "")
}

// json returns the present value of a state or a snapshot, or its hash if that is all there is.
func (r *result) json(frame uint64) []byte {
	var root state.Root
	switch {
	case r.source != nil:
		if root.Addr, _ = r.source.Batch(frame); root.Addr == nil {
			return nil
		}
		root.Type = r.layout
	case r.state != nil && state.RootOf("", r.state).Type.Check() == nil:
		root = state.RootOf("", r.state)
	}
	if root.Addr != nil {
		if doc, err := state.Show(root); err == nil {
			if text, err := doc.AppendJSON(nil, 0); err == nil && (r.custom == nil || text[0] != '"') {
				return text
			}
		}
	}
	if r.custom != nil {
		return fmt.Appendf(nil, `"hash %016x"`, r.custom())
	}
	return nil
}

// explain runs the input again until two runs differ in the divergence's state. It then
// names the first stage after which they do, and the field.
func (c *checker) explain(t trial, d *Divergence) {
	if d.Topic != "" || d.calls {
		return
	}
	watch := func(t trial, frame uint64) *probe {
		b := &probe{stage: d.Stage, name: d.State, frame: frame}
		_, _ = c.run(t, &inspection{trial: t, probe: b}, func(p *Pipeline) { // the probe has what it saw, however that ends
			c.connect(p, t, ReplayOptions{Unchecked: true, Frames: frame + 1})
		})
		return b
	}
	tries := 2 * mostRepeats
	if t.hint != plainTrial.hint {
		tries = 3
	}
	frame := d.Frame
	for first := watch(plainTrial, frame); tries > 0 && c.ctx.Err() == nil && !t.rewind; tries-- {
		second, earliest := watch(t, frame), frame+1
		for at, hash := range second.hashes {
			if other, ok := first.hashes[at]; ok && other != hash {
				earliest = min(earliest, at)
			}
		}
		if earliest < frame {
			frame = earliest
			first = watch(plainTrial, frame)
		} else if earliest == frame {
			d.setSightings(frame, first.values, second.values)
			return
		}
	}
}

func (d *Divergence) setSightings(frame uint64, first, second []sighting) {
	if len(first) == 0 || len(second) == 0 {
		return
	}
	i := 0
	for i < min(len(first), len(second)) && bytes.Equal(first[i].json, second[i].json) {
		i++
	}
	difference, differ := state.Diff(first[len(first)-1].json, second[len(second)-1].json)
	if !differ {
		return
	}
	d.Frame, d.Path, d.Recorded, d.Replayed, d.hints = frame, d.State+difference.Path, difference.First, difference.Second, nil
	var writers []string
	for _, values := range [][]sighting{first, second} {
		if i < len(values) && !slices.Contains(writers, values[i].after) {
			writers = append(writers, values[i].after)
		}
	}
	switch known := slices.DeleteFunc(slices.Clone(writers), func(name string) bool { return name == "" }); {
	case i == 0 && frame == 0:
		d.hints = []string{"It differed before the first frame, so an Init or the program's set-up wrote it."}
	case len(known) == 0 || len(known) < len(writers):
		d.hints = []string{"That stage offers the state. It is unsure which one wrote the difference."}
	default:
		if owner := d.Stage; known[0] != owner {
			d.Stage, d.hints = known[0], []string{fmt.Sprintf("That stage wrote the difference, in state that stage %q offers.", owner)}
		}
		if len(known) > 1 {
			d.hints = append(d.hints, fmt.Sprintf("In the other run, stage %q was the first to write it.", known[1]))
		}
	}
	d.Others = slices.DeleteFunc(d.Others, func(name string) bool { return name == d.Stage })
}
