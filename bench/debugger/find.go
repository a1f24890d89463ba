package debugger

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// restored stands in for the stage where a checkpoint changed a value.
const restored = "(restore)"

// A Hit is a step in which a condition came true. If the recorded run's loading of a
// checkpoint did it, that is the first step of the frame that follows, and Stage is "(restore)".
type Hit struct {
	At       Position `json:"at"`
	Stage    string   `json:"stage"`
	Handlers bool     `json:"handlers,omitempty"` // its handlers did it, and not its Tick

	// Either a value changed,
	Path   string `json:"path,omitempty"`
	Before *Value `json:"before,omitempty"`
	After  *Value `json:"after,omitempty"`
	// or an event was emitted.
	Topic string `json:"topic,omitempty"`
	Event *Value `json:"event,omitempty"`
}

// Next returns the first step after a position in which a condition comes true, or nil. A condition is one of:
//
//	players[3].Score          the value changes, or any part of it does
//	players[3].Score >= 100   the comparison turns true; also ==, !=, <, <= and >
//	event Bid                 an event is emitted on the topic
//	event Bid alice           the same, and its JSON holds the text
//
// It looks after every step, so it also finds a change that a later stage of the frame undoes.
func (s *Session) Next(ctx context.Context, from Position, condition string) (hit *Hit, err error) {
	c, err := s.parseCondition(ctx, from, condition)
	if err != nil {
		return nil, err
	}
	frames := Range{from.Frame, s.whole().Last}
	err = s.each(ctx, frames, func(r *replay, frame uint64) (bool, error) {
		hits, err := c.run(r, frame, s.jumps[frame])
		if i := slices.IndexFunc(hits, func(h *Hit) bool { return h.At.compare(from) > 0 }); i >= 0 {
			hit = hits[i]
		}
		return hit != nil, err
	}, through(ctx, frames))
	return c.answer(hit, err)
}

// Previous returns the last step up to and including a position in which a condition came true, or nil. With a
// path alone, that tells which stage last changed the value. Conditions are those of [Session.Next].
func (s *Session) Previous(ctx context.Context, from Position, condition string) (*Hit, error) {
	return s.previous(ctx, from, condition, 0)
}

// previous takes a hit at the position itself unless closest is -1.
func (s *Session) previous(ctx context.Context, from Position, condition string, closest int) (hit *Hit, err error) {
	c, err := s.parseCondition(ctx, from, condition)
	if err != nil {
		return nil, err
	}
	// Frames only run forward, so it tries ever earlier windows.
	first, window := s.whole().First, Range{First: from.Frame + 1}
	for length := uint64(16); hit == nil && err == nil && window.First > first; length *= 4 {
		end := window.First
		if window, c.ran = s.windowBefore(end, length), false; end <= from.Frame && s.jumps[end] {
			window.Last = end // what a restore changed shows only from the frame before it
		}
		err = s.each(ctx, window, func(r *replay, frame uint64) (bool, error) {
			hits, err := c.run(r, frame, s.jumps[frame])
			for _, h := range hits {
				if h.At.compare(from) <= closest {
					hit = h
				}
			}
			return false, err
		}, func(frame uint64) { reportProgress(ctx, from.Frame-window.Last+frame-window.First, from.Frame-first+1) })
		length = min(length, 1<<32)
	}
	return c.answer(hit, err)
}

// windowBefore returns up to length frames in a row, the last that the journal has before
// end. It stops at a keyframe, which costs nothing to reach.
func (s *Session) windowBefore(end, length uint64) (window Range) {
	for _, r := range s.ranges {
		if r.First < end {
			window = Range{r.First, min(r.Last, end-1)}
		}
	}
	k, _ := s.index.Find(window.Last)
	window.First = max(window.First, window.Last-min(window.Last, length-1), k.Frame)
	return window
}

func (p Position) compare(q Position) int {
	step := func(p Position) int { return cmp.Or(p.Step, math.MaxInt) }
	return cmp.Or(cmp.Compare(p.Frame, q.Frame), cmp.Compare(step(p), step(q)))
}

type condition struct {
	watch
	comparison        // zero if any change will do
	last       *Value // at the end of the frame before,
	ran        bool   // if that has been run

	topic, text string // for an event
	topics      []string
	topicsOf    []*core.Stage
}

func (s *Session) parseCondition(ctx context.Context, from Position, text string) (c *condition, err error) {
	if err := s.mustHave(from.Frame); err != nil {
		return nil, err
	}
	c = new(condition)
	if word, rest := cutWord(text); word == "event" && rest != "" && !comparisonForm.MatchString(rest) {
		c.topic, c.text = cutWord(rest)
		return c, nil
	}
	var rest string
	if c.path, rest, err = s.parsePath(ctx, from.Frame, text); err != nil || rest == "" {
		return c, err
	}
	c.comparison, err = parseComparison(rest)
	return c, err
}

// parsePath also knows the states of groups that are loaded only for a part of the run.
func (s *Session) parsePath(ctx context.Context, frame uint64, text string) (p path, rest string, err error) {
	if p, rest, err = parsePath(text, s.knownStates()); err == nil {
		return p, rest, nil
	} else if _, err := s.Look(ctx, Position{Frame: frame}); err != nil {
		return nil, "", err
	}
	if p, rest, err = parsePath(text, s.knownStates()); err == nil || s.index.Headers == 1 {
		return p, rest, err
	}
	var last *journal.Header
	err = readFrames(ctx, s.path, func(h *journal.Header, _ *journal.Frame) bool {
		if h != last {
			s.knowRecorded(h)
		}
		last = h
		return true
	})
	if err != nil {
		return nil, "", err
	}
	return parsePath(text, s.knownStates())
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexAny(text, " \t\u00a0"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (c *condition) comesTrue(before, after *Value) bool {
	return !same(before, after) && (c.operator == "" || c.holds(after) && !c.holds(before))
}

// run runs a frame, and returns its hits in order.
func (c *condition) run(r *replay, frame uint64, jumped bool) (hits []*Hit, err error) {
	world := r.World()
	var turns []turn
	hitAt := func(step int) *Hit {
		hit := &Hit{At: Position{frame, step}, Stage: turns[step-1].stage, Handlers: turns[step-1].handlers}
		hits = append(hits, hit)
		return hit
	}
	if c.topic == "" {
		now := c.read(world)
		if jumped && c.ran && c.comesTrue(c.last, now) {
			hits = append(hits, &Hit{At: Position{frame, 1}, Stage: restored, Path: c.path.String(), Before: c.last, After: now})
		}
		c.last, c.ran = now, true
		c.see(now)
	}
	_, err = r.run(func(s *core.Stage, handlers bool) {
		if turns = append(turns, turnOf(s, handlers)); c.topic != "" {
			return
		}
		after := c.read(world)
		if c.comesTrue(c.last, after) {
			hit := hitAt(len(turns))
			hit.Path, hit.Before, hit.After = c.path.String(), c.last, after
		}
		c.last = after
		c.see(after)
	})
	if err != nil || c.topic == "" {
		return hits, err
	}
	c.noteTopics(world)
	emissions(world, turns, func(step int, about core.About, first unsafe.Pointer, count int) {
		if !slices.Contains(topicNames(about.Topic), c.topic) {
			return
		}
		events := captureBatch(about, first, count)
		for i := range events.Len() {
			if event := events.at(i); c.text == "" || bytes.Contains(event.appendJSON(nil), []byte(c.text)) {
				hit := hitAt(step)
				hit.Topic, hit.Event = about.Topic.String(), event
				break
			}
		}
	})
	slices.SortStableFunc(hits, func(a, b *Hit) int { return a.At.compare(b.At) })
	return hits, nil
}

// topicNames returns what a topic may be called: in full, by its type with or without the package, or by its name.
func topicNames(key core.TopicKey) []string {
	return []string{key.String(), key.Type.String(), key.Type.Name(), key.Name}
}

func (c *condition) noteTopics(w *core.World) {
	if !slices.Equal(c.topicsOf, w.Stages) {
		c.topicsOf = slices.Clone(w.Stages)
		for _, source := range sources(w) {
			c.topics = append(c.topics, topicNames(source.About().Topic)...)
		}
	}
}

// answer tells a condition that was never met from one that names nothing, or could never be met.
func (c *condition) answer(hit *Hit, err error) (*Hit, error) {
	switch {
	case err != nil:
		return nil, err
	case hit != nil:
		return hit, nil
	case c.topic != "" && !slices.Contains(c.topics, c.topic):
		return nil, fmt.Errorf("debugger: nothing in the simulation emits on a topic %q%s", c.topic, suggest.Hint(c.topic, slices.Values(c.topics)))
	case c.misfit != nil && !c.fitted:
		return nil, fmt.Errorf("debugger: %s is %v, which cannot be compared by %s %s", c.path, c.misfit, c.operator, c.operand)
	}
	return nil, c.mistake()
}
