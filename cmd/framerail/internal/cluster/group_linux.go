package cluster

import "syscall"

// endWithParent covers a child that does not watch its standard input.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
