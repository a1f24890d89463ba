package debugger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/framerail/framerail/internal/suggest"
)

// The most that an answer lists.
const (
	listedPaths = 200
	listedLate  = 20
)

// forms shows how each question goes on.
var forms = map[string]string{
	"info": "", "state": "AT [PATH]", "frame": "AT", "search": "AT TEXT", "who": "AT PATH",
	"next": "AT CONDITION", "previous": "AT CONDITION", "plot": "FIRST-LAST PATH", "sample": "FIRST-LAST PATH",
	"late": "", "divergence": "", "compare": "FILE [FILE]", "cut": "FIRST-LAST FILE",
}

// Ask answers a question in words, as --ask does, with something for package json to write.
// AT is a frame, or FRAME:STEP, or "end". A range may leave out either end, and "all" is both.
//
//	info                      the frames and the states
//	state AT [PATH]           a value, or all the states
//	frame AT                  the steps with their events, and what changed
//	search AT TEXT            the paths whose name or value holds the text
//	who AT PATH               the step that last changed a value
//	next AT CONDITION         see Next
//	previous AT CONDITION     see Previous, but a hit at AT itself is passed over
//	plot FIRST-LAST PATH      see Plot; sample in place of plot is the quick kind
//	late                      see Late
//	divergence                see Divergence
//	compare FILE [FILE]       see Compare; one file is compared with the journal,
//	                          and for a directory see Desync
//	cut FIRST-LAST FILE       see Cut
func (s *Session) Ask(ctx context.Context, question string) (any, error) {
	verb, rest := cutWord(question)
	verb = strings.ToLower(verb)
	form, known := forms[verb]
	if !known {
		verbs := slices.Sorted(maps.Keys(forms))
		return nil, fmt.Errorf("debugger: %q is not a question%s; they are %s", verb, suggest.Hint(verb, slices.Values(verbs)), strings.Join(verbs, ", "))
	}
	where, tail := cutWord(rest)
	firstWord, formTail := cutWord(form)
	if (form == "") != (rest == "") || formTail == "" && tail != "" || formTail != "" && formTail[0] != '[' && tail == "" {
		return nil, fmt.Errorf("debugger: the question goes: %s", strings.TrimSpace(verb+" "+form))
	}
	switch firstWord {
	case "AT":
		at, err := s.parsePosition(where)
		if err != nil {
			return nil, err
		}
		return s.askAt(ctx, verb, at, tail)
	case "FIRST-LAST":
		frames, err := s.parseRange(where)
		if err != nil {
			return nil, err
		} else if verb == "cut" {
			return map[string]any{"path": unquote(tail), "frames": frames}, s.Cut(ctx, frames, unquote(tail))
		}
		return s.Plot(ctx, tail, frames, verb == "sample")
	}
	switch verb {
	case "late":
		return s.Late(ctx, listedLate)
	case "divergence":
		return s.Divergence(ctx)
	case "compare":
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			where, tail = quoted, strings.TrimSpace(rest[len(quoted):])
		}
		if info, err := os.Stat(unquote(where)); err == nil && info.IsDir() && tail == "" {
			return s.Desync(ctx, unquote(where))
		} else if tail == "" {
			return s.Compare(ctx, s.path, unquote(where))
		}
		return s.Compare(ctx, unquote(where), unquote(tail))
	}
	return map[string]any{"program": s.header.Program, "journal": s.path, "rate": s.header.Rate, "frames": s.ranges, "keyframes": len(s.index.Keyframes), "states": s.knownStates()}, nil
}

func (s *Session) askAt(ctx context.Context, verb string, at Position, rest string) (any, error) {
	switch verb {
	case "who":
		return s.Previous(ctx, at, rest)
	case "previous":
		return s.previous(ctx, at, rest, -1)
	case "next":
		return s.Next(ctx, at, rest)
	}
	m, err := s.Look(ctx, at)
	switch {
	case err != nil:
		return nil, err
	case verb == "search":
		paths, more := m.Search(unquote(rest), listedPaths)
		return map[string]any{"paths": paths, "more": more}, nil
	case verb == "frame":
		changes, more := m.Changes(listedDifferences)
		return struct {
			*Moment
			Changes []Difference `json:"changes"`
			More    bool         `json:"more"`
		}{m, changes, more}, nil
	case rest == "":
		return m.After, nil
	}
	return m.Value(rest)
}

func unquote(text string) string {
	if unquoted, err := strconv.Unquote(text); err == nil {
		return unquoted
	}
	return text
}

func (s *Session) parseFrame(text string) (uint64, error) {
	if text == "end" {
		return s.whole().Last, nil
	}
	frame, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf(`debugger: %q is not a frame; give a number, or "end"`, text)
	}
	return frame, nil
}

func (s *Session) parsePosition(text string) (at Position, err error) {
	frame, step, hasStep := strings.Cut(text, ":")
	if at.Frame, err = s.parseFrame(frame); err == nil && hasStep {
		if at.Step, err = strconv.Atoi(step); err != nil || at.Step < 0 {
			return at, fmt.Errorf("debugger: %q is not a step; they are counted from 1", step)
		}
	}
	return at, err
}

func (s *Session) parseRange(text string) (frames Range, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if text == "all" {
		return s.whole(), nil
	} else if !isRange {
		return frames, fmt.Errorf(`debugger: %q is not a range, such as 100-200, 100- or "all"`, text)
	}
	if frames.First, err = s.parseFrame(cmp.Or(first, strconv.FormatUint(s.whole().First, 10))); err == nil {
		frames.Last, err = s.parseFrame(cmp.Or(last, "end"))
	}
	return frames, err
}
