package transport

// The NATS library allocates each message and hands it to another goroutine. For ticks
// and replies that is most of a process's garbage, and a wake-up in every round trip. So
// where a socket carries plain NATS, a tap takes those messages out of the stream as the
// library reads it. The library gets the rest unchanged. Under TLS it gets everything.

import (
	"bytes"
	"io"
	"strconv"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Handler takes a subject's messages, in order. If one is lent, its memory is used again after the call.
type Handler func(message []byte, lent bool)

const (
	minTapBuffer = 4 << 10
	maxTapBuffer = 128 << 10 // unless one message needs more
)

// tap reads the stream from a broker.
type tap struct {
	from    io.Reader
	handler func(subject []byte) Handler // nil for a subject that is the library's

	buffer  []byte
	unread  []byte // within buffer
	passing int    // bytes of the stream, from unread on, that are the library's
	filled  bool   // the last read had no room for more
}

func (t *tap) Read(into []byte) (n int, err error) {
	for t.passing == 0 {
		if needed := t.next(); needed > 0 {
			if err := t.fill(needed); err != nil {
				return 0, err
			}
		}
	}
	if into = into[:min(len(into), t.passing)]; len(t.unread) == 0 {
		n, err = t.from.Read(into)
	} else {
		n = copy(into, t.unread)
		t.unread = t.unread[n:]
	}
	t.passing -= n
	return n, err
}

// next handles or passes the first operation in unread, or else returns how many bytes that needs at least.
func (t *tap) next() (needed int) {
	head := bytes.IndexByte(t.unread, '\n') + 1
	if head == 0 {
		if len(t.unread) > wire.MaxControl { // no line is so long, and the library will say so
			t.passing = len(t.unread)
			return 0
		}
		return len(t.unread) + 1
	}
	t.passing = head
	// A message is "MSG subject id [reply] size", or has HMSG and one more number.
	line := bytes.TrimRight(t.unread[:head], "\r\n")
	verb, rest, _ := bytes.Cut(line, []byte(" "))
	if string(verb) != "MSG" && string(verb) != "HMSG" {
		return 0
	}
	size, err := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	if err != nil || size < 0 || size > 1<<30 {
		return 0
	}
	end := head + size + len("\r\n")
	subject, _, _ := bytes.Cut(rest, []byte(" "))
	handle := t.handler(subject)
	if t.passing = end; handle == nil || string(verb) == "HMSG" || size > 2*wire.MaxBatch {
		return 0
	}
	if t.passing = 0; len(t.unread) < end {
		return end
	}
	handle(t.unread[head:head+size], true)
	t.unread = t.unread[end:]
	return 0
}

// fill reads once, into a buffer with room for needed bytes.
func (t *tap) fill(needed int) error {
	size := max(len(t.buffer), needed, minTapBuffer)
	if t.filled {
		size *= 2
	}
	if size = min(size, max(maxTapBuffer, 2*needed)); size != len(t.buffer) {
		t.buffer = make([]byte, size)
	}
	kept := len(t.unread)
	if kept > 0 && &t.unread[0] != &t.buffer[0] {
		copy(t.buffer, t.unread)
	}
	n, err := t.from.Read(t.buffer[kept:])
	t.unread, t.filled = t.buffer[:kept+n], kept+n == size
	if n > 0 {
		return nil // an error will come again
	}
	return err
}
