package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/spf13/cobra"
)

func newLogCommand() *cobra.Command {
	filter := logFilter{frames: frameRange{last: math.MaxUint64}}
	var summary, header bool
	cmd := &cobra.Command{
		Use:   "log FILE",
		Short: "Print a journal as JSON Lines or a summary, or a checkpoint as JSON",
		Long: "Print the events in a journal made with --record, one JSON object a line,\nor the state in a checkpoint made with --save.\n" +
			"The program that wrote it is not needed. A FILE of - is standard input.",
		Example: "  framerail log run.journal --summary\n" +
			"  framerail log run.journal --frames 100-120 --topic Shot",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := openJournal(args[0], cmd.InOrStdin())
			if errors.Is(err, journal.ErrForeign) && args[0] != "-" {
				if other := printCheckpoint(cmd.OutOrStdout(), args[0]); !errors.Is(other, pipeline.ErrNotCheckpoint) {
					return other
				}
			}
			if err != nil {
				return err
			}
			defer r.Close()
			filter.hashes = filter.hashes || summary
			out := bufio.NewWriterSize(cmd.OutOrStdout(), 1<<16)
			switch {
			case header:
				err = json.NewEncoder(out).Encode(r.Header())
			case summary:
				err = printLogSummary(cmd.Context(), cmd.OutOrStdout(), r, &filter)
			default:
				err = filter.walk(cmd.Context(), r, (&logPrinter{out: out, reader: r}).print)
				if why := filter.whyEmpty(); why != "" && err == nil {
					cmd.PrintErrln("note:", why)
				}
			}
			if flushErr := out.Flush(); flushErr != nil {
				return flushErr
			}
			if errors.Is(err, journal.ErrCut) {
				cmd.PrintErrln("warning:", err)
				return nil
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Var(&filter.frames, "frames", "only these frames: N, FIRST-LAST, FIRST- or -LAST")
	flags.StringArrayVar(&filter.topics, "topic", nil, "only this topic, by its type or its name (repeatable)")
	flags.StringArrayVar(&filter.sources, "stage", nil, "only what this stage or inbox produced (repeatable)")
	flags.BoolVar(&filter.hashes, "hashes", false, "also print the hashes of stages' output and state")
	flags.BoolVar(&summary, "summary", false, "describe the run and count its events")
	flags.BoolVar(&header, "header", false, "print the plan, the channels and their layouts as JSON")
	cmd.MarkFlagsMutuallyExclusive("summary", "header")
	return cmd
}

func openJournal(path string, stdin io.Reader) (*journal.Reader, error) {
	if path == "-" {
		return journal.NewReader(stdin)
	}
	return journal.Open(path)
}

func printCheckpoint(out io.Writer, path string) error {
	var c pipeline.Checkpoint
	if err := c.ReadFile(path); err != nil {
		return err
	}
	text, err := c.MarshalJSON()
	if err == nil {
		_, err = out.Write(append(text, '\n'))
	}
	return err
}

// A logPrinter writes one line for each event, and for each jump.
type logPrinter struct {
	out    io.Writer
	reader *journal.Reader
	header *journal.Header
	labels [][]byte // each of its channels' members of the line
	line   []byte
}

func (p *logPrinter) print(frame *journal.Frame, batch *journal.Batch) (err error) {
	if batch == nil {
		_, err = fmt.Fprintf(p.out, `{"frame":%d,"elapsed":%.6f,"role":"jump"}`+"\n", frame.Number, frame.Elapsed.Seconds())
		return err
	}
	if p.header != p.reader.Header() {
		p.header, p.labels = p.reader.Header(), nil
		for _, c := range p.header.Channels {
			object, _ := json.Marshal(map[string]string{"role": string(c.Role), "source": c.Source, "topic": c.Topic})
			p.labels = append(p.labels, object[1:len(object)-1])
		}
	}
	channel := &p.header.Channels[batch.Channel]
	p.line = fmt.Appendf(p.line[:0], `{"frame":%d,"elapsed":%.6f,%s,`, frame.Number, frame.Elapsed.Seconds(), p.labels[batch.Channel])
	if hash, ok := batch.Hash(); ok && isHashChannel(channel) {
		_, err = fmt.Fprintf(p.out, "%s\"hash\":\"%016x\"}\n", p.line, hash)
		return err
	}
	p.line = append(p.line, `"event":`...)
	start, data := len(p.line), batch.Data
	for range batch.Count {
		if p.line, data, err = channel.Layout.AppendJSON(p.line[:start], data); err != nil {
			return fmt.Errorf("%w: frame %d, events from %q: %w", journal.ErrDamaged, frame.Number, channel.Source, err)
		}
		p.line = append(p.line, "}\n"...)
		if _, err := p.out.Write(p.line); err != nil {
			return err
		}
	}
	return nil
}

func isHashChannel(c *journal.Channel) bool {
	return c.Role == journal.RoleHash || c.Role == journal.RoleState
}
