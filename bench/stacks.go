package bench

import (
	"context"
	"log/slog"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
)

// stacksIn returns the stack of each panic and hang in a tree of errors.
func stacksIn(err error) (stacks []string) {
	switch err := err.(type) { //nolint:errorlint // errors.As would find only the first
	case *pipeline.StageError:
		if err.Stack != nil {
			return []string{string(err.Stack)}
		}
		return stacksIn(err.Err)
	case interface{ Unwrap() error }:
		return stacksIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			stacks = append(stacks, stacksIn(part)...)
		}
	}
	return stacks
}

// withoutFatalStacks keeps out of a log the stacks that ExitStatus is going to print.
type withoutFatalStacks struct{ slog.Handler }

func (h withoutFatalStacks) Handle(ctx context.Context, r slog.Record) error {
	if r.Message != core.FatalMessage {
		return h.Handler.Handle(ctx, r)
	}
	short := slog.NewRecord(r.Time, r.Level, r.Message, r.PC)
	for attr := range r.Attrs {
		if attr.Key != "stack" {
			short.AddAttrs(attr)
		}
	}
	return h.Handler.Handle(ctx, short)
}

func (h withoutFatalStacks) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutFatalStacks{h.Handler.WithAttrs(attrs)}
}
