package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/internal/output"
)

const maxRooms = 100_000

// roomsExcludes are the flags that need one pipeline.
var roomsExcludes = []string{"sweep", "output", "record", "replay", "check", "hash", "trace", "csv", "spikes", "profile"}

func (b *benchCommand) runRooms(cmd *cobra.Command, w workload.Workload) error {
	for _, name := range roomsExcludes {
		if cmd.Flags().Changed(name) {
			return bench.Usagef("--%s needs one pipeline, so it does not go with rooms", name)
		}
	}
	if w.Rooms < 1 || w.Rooms > maxRooms {
		return bench.Usagef("--rooms is %d, but must be from 1 to %d", w.Rooms, maxRooms)
	}
	s, ctx := b.settings, cmd.Context()
	if err := s.Validate(); err != nil {
		return err
	}
	s.Options.Name, s.Options.Output = w.Name, ""
	meter := bench.NewRooms(s.Options)
	stopPage, err := serveLive(meter, s.Live, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	err = w.RunRooms(ctx, s, meter)
	run := meter.Report()
	if err = errors.Join(err, stopPage()); err != nil {
		return err
	}
	if b.baseline && ctx.Err() == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "measuring the baseline")
		if run.Baseline, err = w.MeasureRoomsBaseline(ctx, s); err != nil {
			return err
		}
	}
	return writeRooms(cmd, s, run)
}

func writeRooms(cmd *cobra.Command, s bench.Settings, run *report.Run) error {
	if s.HTML != "" {
		if err := output.Write(s.HTML, run.WriteHTML); err != nil {
			return errors.Join(fmt.Errorf("--html: %w", err), printResult(cmd, run, s.JSON))
		}
		defer fmt.Fprintln(cmd.ErrOrStderr(), "wrote", s.HTML)
	}
	return printResult(cmd, run, s.JSON)
}

// serveLive serves the live page, unless address is empty.
func serveLive(source live.Source, address string, log io.Writer) (stop func() error, err error) {
	if address == "" {
		return func() error { return nil }, nil
	}
	server, err := live.New(source).Listen(address)
	if err != nil {
		return nil, fmt.Errorf("--%w", err) // it starts with "live"
	}
	fmt.Fprintln(log, "live page:", server.URL())
	ctx, cancel := context.WithCancel(context.Background())
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(ctx) })
	return func() error {
		cancel()
		return serving.Wait()
	}, nil
}
