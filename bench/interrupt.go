//go:build !js

package bench

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Interrupted returns a context that the first Ctrl-C, SIGTERM or SIGHUP cancels. A
// second Ctrl-C or SIGTERM has its usual effect. A second SIGHUP has none, since a
// terminal that closes sends two, and under nohup neither has the first. In a browser,
// it is the page's Stop button that cancels the context.
func Interrupted(parent context.Context) (context.Context, context.CancelFunc) {
	stopHangUps := func() {}
	if !signal.Ignored(syscall.SIGHUP) {
		parent, stopHangUps = signal.NotifyContext(parent, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, func() {
		stop()
		stopHangUps()
	}
}
