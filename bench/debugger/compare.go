package debugger

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
)

// listedDifferences is the most that a Comparison lists.
const listedDifferences = 200

// A Comparison is two states that should have been the same.
type Comparison struct {
	// Frame is the first that differs, as far as is known, and Summary says how.
	Frame   uint64 `json:"frame"`
	Summary string `json:"summary"`
	// Names says what the two sides are.
	Names [2]string `json:"names"`
	// Differences lists the first 200, in the order of the plan and of the fields.
	Differences []Difference `json:"differences"`
	More        bool         `json:"more"`
	// First and Second hold each state by its full name. They are nil if one of them is not known.
	First  *Value `json:"-"`
	Second *Value `json:"-"`
}

func (c *Comparison) list() {
	c.Differences, c.More = firstDifferences("", c.First, c.Second, listedDifferences)
}

// Divergence replays the journal from its start, and returns the first frame that comes out differently, or nil.
// A journal has the recorded state only in its keyframes, so the two sides are those of the next keyframe.
func (s *Session) Divergence(ctx context.Context) (*Comparison, error) {
	// It holds the pipeline throughout, since a seek to a keyframe would hide a difference that is not hashed yet.
	s.lock()
	defer s.mu.Unlock()
	r, err := s.start(s.path, nil)
	if err != nil {
		return nil, err
	}
	r.spent = true
	var d *pipeline.Divergence
	runTo := func(last uint64, done func() bool) {
		for frame := max(r.Number(), s.whole().First); frame <= last && err == nil && !done(); frame++ {
			if through(ctx, s.whole())(frame); !s.has(frame) {
				continue
			}
			var outcome error
			if err = errors.Join(ctx.Err(), r.Seek(frame, false, ctx.Err)); err == nil {
				outcome, err = r.run(nil)
			}
			if d == nil {
				d, _ = errors.AsType[*pipeline.Divergence](outcome)
			}
		}
	}
	if runTo(s.whole().Last, func() bool { return d != nil }); err != nil || d == nil {
		return nil, err
	}
	c := &Comparison{Frame: d.Frame, Summary: d.Error(), Names: [2]string{"recorded", "replayed"}, Differences: []Difference{}}
	following, end := Range{d.Frame, s.whole().Last}, "the journal's end"
	for frame, jumped := range s.jumps { // after a restore, both sides are the same again
		if jumped && frame > d.Frame && frame <= following.Last {
			following.Last, end = frame-1, fmt.Sprint("the restore before frame ", frame)
		}
	}
	keyframes := s.keyframesIn(following)
	if len(keyframes) == 0 {
		c.Summary += "\nNo keyframe lies between it and " + end + ", so the recorded state is not known."
		return c, nil
	}
	if runTo(keyframes[0]-1, func() bool { return false }); err != nil {
		return nil, err
	}
	c.Second = captureAll(r.World())
	if c.First, err = s.stateBefore(ctx, s.path, keyframes[0]); err != nil {
		return nil, err
	}
	c.Summary += fmt.Sprintf("\nThe two states are from the end of frame %d, which has the next keyframe.", keyframes[0]-1)
	c.list()
	return c, nil
}

// stateBefore takes a journal to a frame in a new pipeline.
func (s *Session) stateBefore(ctx context.Context, path string, frame uint64) (*Value, error) {
	r, err := s.start(path, nil)
	if err == nil {
		err = r.Seek(frame, false, ctx.Err)
	}
	if err != nil {
		return nil, err
	}
	return captureAll(r.World()), nil
}

// Compare sets two files of this program side by side, such as those of two peers that fell out of step. Each is a
// journal or a checkpoint. Two journals are compared after the first frame in which their recorded results
// differ, and a journal with a checkpoint at the checkpoint's frame. It returns nil if they agree.
func (s *Session) Compare(ctx context.Context, first, second string) (*Comparison, error) {
	c := &Comparison{Names: [2]string{first, second}}
	var saved [2]*pipeline.Checkpoint
	var next uint64 // the frame before which journals are looked at
	for i, path := range c.Names {
		var read pipeline.Checkpoint
		if err := read.ReadFile(path); err == nil {
			saved[i], next, c.Frame = &read, read.Frame(), max(read.Frame(), 1)-1
			c.Summary += fmt.Sprintf("%s was saved before frame %d. ", path, next)
		} else if !errors.Is(err, pipeline.ErrNotCheckpoint) {
			return nil, err
		}
	}
	journals := saved == [2]*pipeline.Checkpoint{}
	if journals {
		if found, err := c.findInJournals(ctx); err != nil || !found {
			return nil, err
		}
		next = c.Frame + 1
	}
	s.lock()
	defer s.mu.Unlock()
	for i, side := range []**Value{&c.First, &c.Second} {
		var err error
		if saved[i] != nil {
			*side, err = s.stateIn(saved[i])
		} else {
			*side, err = s.stateBefore(ctx, c.Names[i], next)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Names[i], err)
		}
	}
	if c.list(); len(c.Differences) == 0 && !journals {
		return nil, nil
	} else if len(c.Differences) == 0 {
		c.Summary += " Replayed on this machine, both have the same state after it."
	}
	return c, nil
}

func (s *Session) stateIn(c *pipeline.Checkpoint) (*Value, error) {
	r, err := s.start(s.path, nil)
	if err == nil {
		r.spent, err = true, r.Restore(c)
	}
	if err != nil {
		return nil, err
	}
	return captureAll(r.World()), nil
}

// results returns the hash of each of a frame's results, by its stage and name.
func results(h *journal.Header, f *journal.Frame) map[[2]string]uint64 {
	hashes := map[[2]string]uint64{}
	for _, batch := range f.Results {
		switch channel := &h.Channels[batch.Channel]; channel.Role {
		case journal.RoleEvent:
			hashes[[2]string{channel.Source, channel.Topic}] = xxhash.Sum64(batch.Data)
		case journal.RoleHash, journal.RoleState:
			hashes[[2]string{channel.Source, channel.Topic}], _ = batch.Hash()
		}
	}
	return hashes
}

// findInJournals finds the first frame of both journals whose results differ. Of a frame that was run twice, the later counts.
func (c *Comparison) findInJournals(ctx context.Context) (found bool, err error) {
	var sums [2]map[uint64]uint64
	for i, path := range c.Names {
		sums[i] = map[uint64]uint64{}
		if err := readFrames(ctx, path, func(h *journal.Header, f *journal.Frame) bool {
			if f.Finished {
				var sum uint64
				for name, hash := range results(h, f) {
					sum += maphash.Comparable(seed, [2]uint64{maphash.Comparable(seed, name), hash})
				}
				sums[i][f.Number] = sum
			}
			return true
		}); err != nil {
			return false, err
		}
	}
	shared := false
	for _, frame := range slices.Sorted(maps.Keys(sums[0])) {
		other, ok := sums[1][frame]
		if shared = shared || ok; ok && other != sums[0][frame] {
			c.Frame, c.Summary = frame, fmt.Sprintf("The journals first differ in frame %d.", frame)
			return true, nil
		}
	}
	if !shared {
		return false, fmt.Errorf("debugger: %s and %s have no frame in common", c.Names[0], c.Names[1])
	}
	return false, nil
}
