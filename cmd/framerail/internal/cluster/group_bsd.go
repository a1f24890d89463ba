//go:build unix && !linux

package cluster

import "syscall"

// endWithParent has nothing to set: here a child must watch its standard input.
func endWithParent(*syscall.SysProcAttr) {}
