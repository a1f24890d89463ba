package pipeline

// An event or a snapshot must not change once its stage has sent it. The checker's first
// run looks again at those that could, since they refer to memory.

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// lentEvents is events that point to memory of their sender's, as they were when emitted.
type lentEvents struct {
	about   core.About
	frame   uint64
	events  reflect.Value
	codec   *codec.Codec
	encoded []byte
}

// What an event points to is watched for this many frames, if it is not too large.
const lentFrames, maxLentBytes, maxLent = 4, 64 << 10, 4096

func (in *inspection) noteLent(by *core.Stream, events untyped.Slice) {
	about := by.About()
	c, err := codec.For(about.Type)
	if by.Stage.Async || err != nil || state.TypeOf(about.Type).Plain() != nil || about.Plumbing() || len(in.lent) == maxLent {
		return
	}
	if encoded, err := c.Append(nil, events.First, events.Len); err == nil && len(encoded) <= maxLentBytes {
		copied := reflect.MakeSlice(reflect.SliceOf(about.Type), events.Len, events.Len)
		reflect.Copy(copied, reflect.SliceAt(about.Type, events.First, events.Len))
		in.lent = append(in.lent, lentEvents{about, in.p.world.Number, copied, c, encoded})
	}
}

func (in *inspection) checkLent(frame uint64) error {
	for _, l := range in.lent {
		now, err := l.codec.Append(nil, l.events.UnsafePointer(), l.events.Len())
		if err != nil || bytes.Equal(now, l.encoded) {
			continue
		}
		d := &Divergence{Frame: frame, Stage: l.about.Owner, Topic: l.about.Topic.String(), lent: true}
		d.setEvents(l.codec.Layout(), l.encoded, now)
		d.hints = []string{"What a reader sees then depends on when it runs. Emit a copy, or a value in place of the pointer."}
		return d
	}
	in.lent = slices.DeleteFunc(in.lent, func(l lentEvents) bool { return frame-l.frame >= lentFrames })
	return nil
}

// lentSnapshot is a stage's last snapshot, as it was when published.
type lentSnapshot struct {
	stamped     unsafe.Pointer
	frame, hash uint64
}

// checkSnapshots relies on readers holding the two newest, so that the last frame's is not reused yet.
func (in *inspection) checkSnapshots(frame uint64) error {
	for _, r := range in.p.journal.hasher.results {
		if r.source == nil || r.layout == nil || in.jumped {
			continue
		}
		if by := in.p.plan.named[r.stage]; by == nil || by.Async || by.Loop != nil {
			continue
		}
		if last, ok := in.published[r]; ok && frame-last.frame <= lentFrames {
			if hash, err := r.layout.Hash(last.stamped, 1); err == nil && hash != last.hash {
				return &Divergence{Frame: frame, Stage: r.stage, State: r.name, lent: true, hints: []string{
					"It shares a slice, a map or a pointer with the stage, so what a reader sees depends on when it runs. Copy into the snapshot's own memory.",
				}}
			}
		}
		if r.count > 0 {
			in.published[r] = lentSnapshot{r.first, frame, r.hash}
		}
	}
	return nil
}
