package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/framerail/framerail/bench/debugger"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

func (s *session) debug(ctx context.Context) error {
	d, err := debugger.Open(s.Replay, s.Config, s.prog.Build)
	if err != nil {
		return err
	}
	if s.Debug != "" {
		return errors.Join(s.serveDebugger(ctx, d), d.Close())
	}
	return errors.Join(s.answer(ctx, d), d.Close())
}

func (s *session) serveDebugger(ctx context.Context, d *debugger.Session) error {
	server, err := d.Page(func(p *pipeline.Pipeline, warmup int) live.Source {
		return NewMeter(p, Options{Name: s.Options.Name, Warmup: cmp.Or(warmup, NoWarmup)})
	}).Listen(s.Debug)
	if err != nil {
		return fmt.Errorf("--debug: %s", strings.TrimPrefix(err.Error(), "live: "))
	}
	fmt.Fprintln(s.prog.Stderr, "debugger:", server.URL())
	return server.Serve(ctx)
}

func (s *session) answer(ctx context.Context, d *debugger.Session) error {
	const clearLine = "\r\x1b[K"
	shown := time.Now()
	if text.IsTerminal(s.prog.Stderr) {
		ctx = debugger.WithProgress(ctx, func(done, total uint64) {
			if time.Since(shown) > time.Second/4 {
				fmt.Fprintf(s.prog.Stderr, clearLine+"%d of %d frames", done, total)
				shown = time.Now()
			}
		})
	}
	answer, err := d.Ask(ctx, s.Ask)
	if text.IsTerminal(s.prog.Stderr) {
		fmt.Fprint(s.prog.Stderr, clearLine)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(s.prog.Stdout).Encode(answer)
}
