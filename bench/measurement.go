package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/internal/output"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

const (
	tracedFrames = 1000
	csvRows      = 1 << 20
	savingGap    = time.Second // between two saves under --spikes
)

// measurement is a session's Meter, and the services that run beside it.
type measurement struct {
	*session
	meter    *Meter
	services errgroup.Group
	stop     context.CancelFunc
}

func (s *session) measure(p *pipeline.Pipeline) (*measurement, error) {
	options := s.Options
	options.Duration = s.Duration
	if s.Trace != "" {
		options.Recent = max(options.Recent, tracedFrames)
	}
	if s.CSV != "" {
		options.Points = max(options.Points, csvRows)
		if s.Config.Frames > 0 {
			options.Points = int(min(s.Config.Frames, uint64(options.Points)))
		}
	}
	m := &measurement{session: s, meter: NewMeter(p, options)}
	var server *live.Server
	if s.Live != "" && !inBrowser {
		page := live.New(m.meter)
		if page.Control(p); s.prog.Live != nil {
			s.prog.Live(page)
		}
		var err error
		if server, err = page.Listen(s.Live); err != nil {
			return nil, fmt.Errorf("--%w", err) // it starts with "live"
		}
		fmt.Fprintln(s.prog.Stderr, "live page:", server.URL())
	}
	ctx, stop := context.WithCancel(context.Background())
	m.stop = stop
	if server != nil {
		m.services.Go(func() error { return server.Serve(ctx) })
	}
	if s.Spikes != "" {
		m.services.Go(func() error { return m.saveSpikes(ctx) })
	}
	if text.IsTerminal(s.prog.Stderr) && (s.Duration > 0 || s.Config.Frames > 0) {
		m.services.Go(func() error {
			m.showProgress(ctx)
			return nil
		})
	}
	return m, nil
}

// saveSpikes keeps the file up to date, so that it outlives a crash.
func (m *measurement) saveSpikes(ctx context.Context) error {
	for {
		select {
		case _, running := <-m.meter.Spiked():
			if !running {
				return nil
			}
		case <-ctx.Done():
			return nil
		}
		if err := output.Replace(m.Spikes, m.meter.Report().WriteJSON); err != nil {
			return fmt.Errorf("--spikes: %w", err)
		}
		select {
		case <-time.After(savingGap):
		case <-ctx.Done():
		}
	}
}

// stopServices does nothing for a run that is not measured, whose m is nil.
func (m *measurement) stopServices() error {
	if m == nil {
		return nil
	}
	m.stop()
	return m.services.Wait()
}

// finish writes what was measured, even of a run that failed, since that may show why.
func (m *measurement) finish(ctx context.Context, failure error, hashed bool) error {
	m.meter.noteFailure(failure) // before the live page is told of the end
	clean := failure == nil
	errs := []error{m.stopServices()}
	run := m.meter.Report()
	if !clean && run.Frames+run.Warmup == 0 {
		return errs[0]
	}
	if clean && hashed {
		run.State = formatState(m.meter.p.RunHash())
	}
	if clean && m.prog.Report != nil {
		errs = append(errs, m.prog.Report(ctx, run))
	}
	// Files come first, since writing to a pipe that has closed ends the process.
	var written []string
	for _, f := range m.reportFiles() {
		if err := output.Write(f.Path, func(w io.Writer) error { return f.write(run, w) }); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.Role, err))
		} else {
			written = append(written, f.Path)
		}
	}
	switch {
	case m.JSON:
		errs = append(errs, run.WriteJSON(m.prog.Stdout))
	case m.Bench || m.Options.Output != "":
		errs = append(errs, run.WriteText(m.prog.Stdout))
	}
	for _, path := range written {
		fmt.Fprintln(m.prog.Stderr, "wrote", path)
	}
	return errors.Join(errs...)
}
