package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/framerail/framerail/eventbus/journal"
)

// A frameRange is the value of --frames. Both ends are included.
type frameRange struct {
	first, last uint64
	text        string
}

func (r *frameRange) String() string { return r.text }
func (r *frameRange) Type() string   { return "range" }

func (r *frameRange) Set(text string) error {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(cmp.Or(strings.TrimSpace(from), "0"), 10, 64)
	last, lastErr := strconv.ParseUint(cmp.Or(strings.TrimSpace(to), fmt.Sprint(uint64(math.MaxUint64))), 10, 64)
	if firstErr != nil || lastErr != nil || first > last {
		return errors.New("want a frame, or a range from low to high, such as 100, 100-120, 100- or -120")
	}
	*r = frameRange{first, last, text}
	return nil
}

// A logFilter picks the batches that `framerail log` shows.
type logFilter struct {
	frames          frameRange
	topics, sources []string
	hashes          bool

	chosen []bool // by channel
	hidden bool   // a channel that the names match holds only hashes

	// Set by walk: the frames read, whether any batch was chosen, and when the last frame began.
	read      uint64 // frames
	next      uint64 // the number of the frame after the last
	keyframes int
	visited   bool
	seen      map[[2]string]bool // sources and topics
	seconds   float64
}

// choose applies the names to the channels of a journal's present plan.
func (f *logFilter) choose(channels []journal.Channel) {
	f.chosen = f.chosen[:0]
	for _, c := range channels {
		isTopic := func(name string) bool { return topicMatches(c.Topic, name) }
		named := (f.topics == nil || slices.ContainsFunc(f.topics, isTopic)) && (f.sources == nil || slices.Contains(f.sources, c.Source))
		shown := f.hashes || !isHashChannel(&c)
		f.chosen, f.hidden = append(f.chosen, named && shown), f.hidden || named && !shown
		if f.seen[[2]string{c.Source, c.Topic}] = true; len(f.seen) > maxSeenChannels {
			clear(f.seen)
		}
	}
}

// maxSeenChannels bounds what a journal with ever new plans can make the filter remember.
const maxSeenChannels = 1 << 20

// checkNames follows a walk. A name that the journal lacks is a mistake, not an empty result.
func (f *logFilter) checkNames() error {
	var topics, sources []string
	for channel := range f.seen {
		if sources = append(sources, channel[0]); channel[1] != "" {
			topics = append(topics, channel[1])
		}
	}
	for _, name := range f.topics {
		if !slices.ContainsFunc(topics, func(topic string) bool { return topicMatches(topic, name) }) {
			return missingFromJournal("topic", name, topics)
		}
	}
	for _, name := range f.sources {
		if !slices.Contains(sources, name) {
			return missingFromJournal("stage or inbox", name, sources)
		}
	}
	return nil
}

// whyEmpty explains a walk that visited nothing, and is "" after any other.
func (f *logFilter) whyEmpty() string {
	switch {
	case f.visited:
		return ""
	case f.next <= f.frames.first:
		return fmt.Sprintf("the journal has only %d frames", f.next)
	case f.hidden:
		return "no events match; the journal has only hashes of what stages make (see --hashes), unless it is recorded with --record-events"
	}
	return "no events match"
}

func missingFromJournal(what, name string, known []string) error {
	slices.Sort(known)
	return fmt.Errorf("the journal has no %s %q; it has %q", what, name, slices.Compact(known))
}

// topicMatches lets "game.Hit/left" go by that, "game.Hit", "Hit" or "left".
func topicMatches(topic, name string) bool {
	if own, _, inGroup := strings.Cut(topic, " in "); inGroup && topicMatches(own, name) {
		return true
	}
	// A generic type's arguments have import paths, with slashes of their own.
	arguments := 0
	if open := strings.IndexAny(topic, "[/"); open >= 0 && topic[open] == '[' {
		arguments = strings.LastIndex(topic, "]") + 1
	}
	rest, topicName, named := strings.Cut(topic[arguments:], "/")
	typeName := topic[:arguments] + rest
	_, bareType, _ := strings.Cut(typeName, ".")
	bareType, _, _ = strings.Cut(bareType, "[")
	return name == topic || name == typeName || name != "" && name == bareType || named && name == topicName
}

// walk visits the chosen batches in order, and a keyframe that the run jumped to with none. It
// reads to the end, since after a jump the frames that were asked for may come again.
func (f *logFilter) walk(ctx context.Context, r *journal.Reader, visit func(*journal.Frame, *journal.Batch) error) error {
	f.seen = map[[2]string]bool{}
	f.choose(r.Header().Channels)
	for r.Format() > 1 || f.next <= f.frames.last {
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted after %d frames", f.read)
		}
		frame, err := r.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, journal.ErrCut) && f.checkNames() != nil {
			break
		} else if err != nil {
			return err
		}
		if f.read, f.next, f.seconds = f.read+1, frame.Number+1, frame.Elapsed.Seconds(); frame.NewHeader {
			f.choose(r.Header().Channels)
		}
		if frame.Keyframe != nil {
			f.keyframes++
		}
		if frame.Number < f.frames.first || frame.Number > f.frames.last {
			continue
		}
		if frame.Keyframe != nil && frame.Keyframe.Jump {
			if err := visit(frame, nil); err != nil {
				return err
			}
		}
		for _, section := range [...][]journal.Batch{frame.Inputs, frame.Results} {
			for _, batch := range section {
				if !f.chosen[batch.Channel] {
					continue
				}
				f.visited = true
				if err := visit(frame, &batch); err != nil {
					return err
				}
			}
		}
	}
	return f.checkNames()
}
