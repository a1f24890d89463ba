//go:build unix

package cluster

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from reaching children out of turn, and
// lets one signal reach all that a child has started.
func ownGroup() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	endWithParent(attributes)
	return attributes
}

// Both fail only if the group is gone.
func terminateGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
func killGroup(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

func wasTerminated(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM
}

// passSignalsOn hands the signals that mean nothing to the launcher to every child.
func passSignalsOn(children []*child) (stop func()) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for s := range signals {
			for _, c := range children {
				select {
				case c.signals <- s:
				default:
				}
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
