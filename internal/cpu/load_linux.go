package cpu

import (
	"bytes"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Load reads how busy the machine is.
type Load struct {
	stat procFile
	buf  []byte

	sources []procFile // of the limits
	digest  uint64     // of their contents
}

// OpenLoad returns a Load, after a Survey. The caller closes it.
func OpenLoad() *Load {
	l := &Load{stat: openProc("/proc/stat"), buf: make([]byte, 96<<10)} // a line for each of the 1,024 CPUs that a mask can name
	l.watch(lastLimits.Load())
	return l
}

func (l *Load) watch(current *limits) {
	for _, name := range current.sources {
		l.sources = append(l.sources, openProc("/"+name))
	}
	l.digest = l.limitsDigest()
}

// Close releases the files behind l.
func (l *Load) Close() {
	l.stat.close()
	l.closeSources()
}

func (l *Load) closeSources() {
	for _, f := range l.sources {
		f.close()
	}
	l.sources = nil
}

// Survey is the package's Survey for a goroutine that is not pinned. It runs beside
// frames, so it allocates only when a limit has changed.
func (l *Load) Survey() Machine {
	var mask unix.CPUSet
	_ = unix.SchedGetaffinity(0, &mask)
	allowed := lastLimits.Load().allowed
	sameMask := mask.Count() == len(allowed) && !slices.ContainsFunc(allowed, func(id int) bool { return !mask.IsSet(id) })
	if !sameMask || l.limitsDigest() != l.digest {
		l.closeSources()
		l.watch(readLimits())
		readLimits() // they may have changed again before the digest
	}
	return lastLimits.Load().machine()
}

var digestSeed = maphash.MakeSeed()

func (l *Load) limitsDigest() (digest uint64) {
	for _, f := range l.sources {
		digest = 31*digest + maphash.Bytes(digestSeed, f.read(l.buf))
	}
	return digest
}

// Spare returns the time since boot, summed over the calling thread's CPUs, in
// which no ordinary thread held them: they were idle, ran background work, or
// were taken by the hypervisor.
func (l *Load) Spare() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go supports
	const id, nice, idle, iowait, steal = 0, 2, 4, 5, 8
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	var spare int64
	for line := range bytes.Lines(l.stat.read(l.buf)) {
		if !bytes.HasPrefix(line, []byte("cpu")) || bytes.HasPrefix(line, []byte("cpu ")) {
			continue
		}
		var fields [9]int64
		numbers(line, fields[:])
		if allowed.IsSet(int(fields[id])) {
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
