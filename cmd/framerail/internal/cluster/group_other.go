//go:build !unix

package cluster

import (
	"os"
	"syscall"
)

// Without signals, the end of its standard input is what asks a child to stop.

func ownGroup() *syscall.SysProcAttr       { return nil }
func terminateGroup(*os.Process)           {}
func killGroup(p *os.Process)              { _ = p.Kill() }
func wasTerminated(error) bool             { return false }
func passSignalsOn([]*child) (stop func()) { return func() {} }
