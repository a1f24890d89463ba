package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/jedib0t/go-pretty/v6/table"
)

// printLogSummary describes as much of the journal as can be read, and returns what stopped it.
func printLogSummary(ctx context.Context, out io.Writer, r *journal.Reader, filter *logFilter) error {
	header := r.Header()
	totals := make([]struct{ frames, events, bytes, peak int }, len(header.Channels))
	err := filter.walk(ctx, r, func(_ *journal.Frame, batch journal.Batch) error {
		total := &totals[batch.Channel]
		total.frames++
		total.events += batch.Count
		total.bytes += len(batch.Data)
		total.peak = max(total.peak, batch.Count)
		return nil
	})

	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-8s %s\n", label, printable(fmt.Sprintf(format, args...)))
	}
	line("program", "%s (%s)", header.Program, header.Build)
	line("started", "%s", header.Started.Format(time.RFC3339))
	line("settings", "%g Hz, %d threads, seed %d", header.Rate, header.Threads, header.Seed)
	var plan []string
	for _, s := range header.Stages {
		plan = append(plan, fmt.Sprintf("%s (%s)", s.Name, s.Kind))
	}
	line("plan", "%s", strings.Join(plan, ", "))
	line("frames", "%d in %.3f s", filter.read, filter.seconds)
	switch ending := r.Ending(); {
	case errors.Is(err, journal.ErrCut):
		line("ending", "cut short")
	case ending != nil && ending.Error != "":
		line("ending", "failed: %s", ending.Error)
	case ending != nil:
		line("state", "%016x", ending.Hash)
	}

	channels := table.NewWriter()
	channels.SetStyle(table.StyleLight)
	channels.AppendHeader(table.Row{"role", "source", "topic", "frames", "events", "peak", "bytes"})
	for i, c := range header.Channels {
		total := totals[i]
		switch row := (table.Row{printable(string(c.Role)), printable(c.Source), printable(c.Topic), total.frames}); {
		case !filter.chosen[i], c.Role == journal.RoleControl && total.frames == 0:
		case isHashChannel(&c):
			channels.AppendRow(row)
		default:
			channels.AppendRow(append(row, total.events, total.peak, total.bytes))
		}
	}
	fmt.Fprintf(out, "\n%s\n", channels.Render())
	return err
}

// printable keeps a file's text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
