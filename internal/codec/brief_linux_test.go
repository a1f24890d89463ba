package codec

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestEncodingNeverReadsTheNextPage(t *testing.T) {
	page := os.Getpagesize()
	memory := must(unix.Mmap(-1, 0, 2*page, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE))
	defer unix.Munmap(memory) //nolint:errcheck // the test is over
	if err := unix.Mprotect(memory[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	c, room := must(Of[string]()), make([]byte, 0, 1024)
	for gap := range 2 * stride {
		for length := range longestBrief + 1 {
			text := unsafe.String(&memory[page-gap-length], length)
			if got := must(c.Append(room, []string{text})); string(got[1:]) != text {
				t.Fatalf("%d bytes, %d before the page's end, became %x", length, gap, got)
			}
		}
	}
}
