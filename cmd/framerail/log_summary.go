package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/text"
)

// printLogSummary describes as much of the journal as can be read, and returns what stopped it.
func printLogSummary(ctx context.Context, out io.Writer, r *journal.Reader, filter *logFilter) error {
	header := r.Header()
	type channelTotal struct {
		journal.Channel
		frames, events, bytes, peak int
	}
	var totals, present []*channelTotal // of all the plans; and by the present one's channel, nil if it is not chosen
	var last *journal.Header
	known := map[[4]string]*channelTotal{}
	follow := func() {
		last, present = r.Header(), make([]*channelTotal, len(r.Header().Channels))
		twins := map[[4]string]string{} // a stage's handlers and its Tick have channels of one name
		for i, c := range last.Channels {
			name := [4]string{string(c.Role), c.Source, c.Topic}
			key := [4]string{name[0], name[1], name[2], twins[name]}
			if twins[name] += "'"; filter.chosen[i] && known[key] == nil {
				known[key] = &channelTotal{Channel: c}
				totals = append(totals, known[key])
			}
			present[i] = known[key]
		}
	}
	err := filter.walk(ctx, r, func(_ *journal.Frame, batch *journal.Batch) error {
		if batch == nil {
			return nil
		} else if last != r.Header() {
			follow()
		}
		total := present[batch.Channel]
		total.frames++
		total.events += batch.Count
		total.bytes += len(batch.Data)
		total.peak = max(total.peak, batch.Count)
		return nil
	})

	if follow(); err != nil && filter.checkNames() != nil {
		return err
	}

	page := text.NewPage(out)
	line := func(label, format string, args ...any) {
		page.Line("%s %s", page.In(text.Faint, fmt.Sprintf("%-8s", label)), text.Plain(fmt.Sprintf(format, args...)))
	}
	line("program", "%s (%s)", header.Program, header.Build)
	line("started", "%s", header.Started.Format(time.RFC3339))
	line("settings", "%g Hz, %d threads, seed %d", header.Rate, header.Threads, header.Seed)
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(header.Flags)) {
		flags = append(flags, "--"+name+"="+header.Flags[name])
	}
	if flags != nil {
		line("flags", "%s", strings.Join(flags, " "))
	}
	line("plan", "%s", describePlan(header.Stages))
	line("frames", "%d in %.3f s", filter.read, filter.seconds)
	if filter.keyframes > 0 {
		line("keyframes", "%d", filter.keyframes)
	}
	switch ending := r.Ending(); {
	case errors.Is(err, journal.ErrCut):
		line("ending", "cut short")
	case ending != nil && ending.Error != "":
		line("ending", "failed: %s", ending.Error)
	case ending != nil:
		line("state", "%016x", ending.Hash)
	}

	var rows [][]string
	for _, total := range totals {
		c := total.Channel
		switch row := []string{text.Plain(string(c.Role)), text.Plain(c.Source), text.Plain(c.Topic), text.Number(total.frames)}; {
		case c.Role == journal.RoleControl && total.frames == 0:
		case isHashChannel(&c):
			rows = append(rows, row)
		default:
			rows = append(rows, append(row, text.Number(total.events), text.Number(total.peak), text.Number(total.bytes)))
		}
	}
	page.Line("")
	page.Table([]string{"role", "source", "topic", "frames", "events", "peak", "bytes"}, [][][]string{rows}, "source", "topic")
	return cmp.Or(page.Flush(), err)
}

func describePlan(stages []journal.Stage) string {
	const most = 32
	var names []string
	for _, s := range stages[:min(len(stages), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", s.Name, s.Kind))
	}
	if len(stages) > most {
		names = append(names, fmt.Sprintf("and %s more (see --header)", text.Number(len(stages)-most)))
	}
	return strings.Join(names, ", ")
}
