package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/orders"
)

const (
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 10 * time.Second
	healthyAfter = 30 * time.Second // a run this long starts the count of failures afresh
)

// child is one process, through all its restarts.
type child struct {
	launcher *launcher
	process
	orders  orders.Orders
	ready   chan struct{} // closed when it first is, or has ended well
	once    sync.Once
	signals chan os.Signal
}

func (c *child) markReady() { c.once.Do(func() { close(c.ready) }) }

func (c *child) awaitReady(ctx context.Context) {
	select {
	case <-c.ready:
	case <-ctx.Done():
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// supervise runs the process until it ends well, is stopped, or has failed too often.
func (c *child) supervise(ctx context.Context) error {
	// Linux signals a child when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	l := c.launcher
	for failures := 0; ; c.orders.Restarts++ {
		started := time.Now()
		err := c.runOnce(ctx)
		if time.Since(started) > healthyAfter {
			failures = 0
		}
		switch {
		case err == nil:
			c.markReady()
			return nil
		case !isClosed(c.ready):
			return fmt.Errorf("%s did not start: %w", c.Name, err)
		case isClosed(l.ending) || ctx.Err() != nil:
			return fmt.Errorf("%s did not end well: %w", c.Name, err)
		case failures >= *c.Restarts:
			return fmt.Errorf("%s failed, and has used all %d of its restarts: %w", c.Name, *c.Restarts, err)
		}
		backoff := min(firstBackoff<<min(failures, 10), lastBackoff)
		failures++
		l.say("%s failed (%v); starting it again in %v", c.Name, err, backoff)
		select {
		case <-time.After(backoff):
		case <-l.ending:
			return nil
		}
	}
}

func (c *child) runOnce(ctx context.Context) error {
	l, ready := c.launcher, make(chan struct{}, 1)
	stdout := &lines{each: func(line string) {
		line, isReady := strings.CutSuffix(line, orders.Ready) // it may follow a line with no end
		if line != "" || !isReady {
			l.print(l.stdout, c.Name, line)
		}
		if !isReady {
			return
		}
		c.markReady()
		select {
		case ready <- struct{}{}:
		default:
		}
	}}
	stderr := &lines{each: func(line string) { l.print(l.stderr, c.Name, line) }}
	cmd := exec.Command(c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.folder, append(os.Environ(), orders.Variable+"=1"), stdout, stderr
	cmd.SysProcAttr, cmd.WaitDelay = ownGroup(), time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited, gone := make(chan error, 1), make(chan struct{})
	go c.instruct(stdin, c.orders, gone)
	go func() { exited <- cmd.Wait() }()
	err = c.watch(ctx, cmd.Process, stdin, ready, exited)
	close(gone)
	killGroup(cmd.Process) // whatever it left running
	stdout.flush()
	stderr.flush()
	return err
}

// instruct has a goroutine to itself, since a child may never read. One that is gone needs no orders.
func (c *child) instruct(stdin io.Writer, o orders.Orders, gone <-chan struct{}) {
	_ = json.NewEncoder(stdin).Encode(o)
	select {
	case <-c.launcher.begin:
		fmt.Fprintln(stdin, orders.Begin)
	case <-gone:
	}
}

// watch returns once the process has been reaped.
func (c *child) watch(ctx context.Context, p *os.Process, stdin io.Closer, ready <-chan struct{}, exited <-chan error) error {
	l := c.launcher
	stop, late, stopped := ctx.Done(), time.After(l.ReadyTimeout.Duration), false
	var overdue <-chan time.Time
	var verdict error
	for {
		select {
		case err := <-exited:
			if verdict != nil {
				return verdict
			} else if errors.Is(err, exec.ErrWaitDelay) || stopped && wasTerminated(err) {
				return nil
			}
			return err
		case <-ready:
			late = nil
		case signal := <-c.signals:
			_ = p.Signal(signal) // it may have just ended
		case <-late:
			verdict = fmt.Errorf("it did not print %q within %v (launch.Process.Ready does; ready_timeout allows longer)", orders.Ready, l.ReadyTimeout)
			killGroup(p)
		case <-stop:
			stop, late, stopped, overdue = nil, nil, true, time.After(l.StopTimeout.Duration)
			terminateGroup(p)
			stdin.Close()
		case <-overdue:
			verdict = fmt.Errorf("it was killed, %v after it was asked to stop (stop_timeout allows longer)", l.StopTimeout)
			killGroup(p)
		}
	}
}

// lines is a writer that hands on whole lines, and cuts one that has no end.
type lines struct {
	each    func(string)
	partial []byte
}

func (w *lines) Write(data []byte) (int, error) {
	const longest = 64 << 10
	for line := range bytes.Lines(data) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) >= longest {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lines) flush() {
	if len(w.partial) > 0 {
		w.each(strings.TrimRight(string(w.partial), "\r\n"))
		w.partial = w.partial[:0]
	}
}
