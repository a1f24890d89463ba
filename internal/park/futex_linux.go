package park

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/framerail/framerail/internal/clock"
)

const (
	haveFutex = true

	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// The kernel is given the address of an atomic.Uint32, which must be one word.
var _ [4]byte = [unsafe.Sizeof(atomic.Uint32{})]byte{}

// futexWait sleeps while word holds value. Every error means "look again".
func futexWait(word *atomic.Uint32, value uint32, deadline time.Duration) {
	var timeout *unix.Timespec
	if deadline != clock.Never {
		left := deadline - clock.Now()
		if left <= 0 {
			return
		}
		spec := unix.NsecToTimespec(int64(left))
		timeout = &spec
	}
	// Syscall6, not RawSyscall6: the collector would wait for ever on a raw call that blocks.
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitPrivate, uintptr(value), uintptr(unsafe.Pointer(timeout)), 0, 0)
}

func futexWake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWakePrivate, 1)
}
