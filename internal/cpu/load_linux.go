package cpu

import (
	"bytes"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Spare returns the time, summed over the allowed CPUs since boot, that they
// were idle, ran only background work, or were taken by the hypervisor: all the
// time in which no ordinary thread held them. scratch needs 128 bytes a CPU.
func (m Machine) Spare(scratch []byte) time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go supports
	stat := openProc("/proc/stat")
	defer stat.close()
	var spare int64
	for line := range bytes.Lines(stat.read(scratch)) {
		if !bytes.HasPrefix(line, []byte("cpu")) || bytes.HasPrefix(line, []byte("cpu ")) {
			continue
		}
		const id, nice, idle, iowait, steal = 0, 2, 4, 5, 8
		var fields [9]int64
		numbers(line, fields[:])
		if _, allowed := slices.BinarySearch(m.Allowed, int(fields[id])); allowed {
			spare += fields[nice] + fields[idle] + fields[iowait] + fields[steal]
		}
	}
	return time.Duration(spare) * tick
}

// procFile is read again and again beside running frames, so without
// allocating. One that could not be opened reads as empty.
type procFile int

func openProc(name string) procFile {
	fd, _ := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return procFile(fd)
}

func (f procFile) read(buf []byte) []byte {
	n, _ := unix.Pread(int(f), buf, 0)
	return buf[:max(n, 0)]
}

func (f procFile) close() { _ = unix.Close(int(f)) }

// numbers fills fields with the first decimal numbers in text.
func numbers(text []byte, fields []int64) {
	inNumber := false
	for _, c := range text {
		digit := '0' <= c && c <= '9'
		if digit {
			fields[0] = fields[0]*10 + int64(c-'0')
		} else if inNumber {
			if fields = fields[1:]; len(fields) == 0 {
				return
			}
		}
		inNumber = digit
	}
}
