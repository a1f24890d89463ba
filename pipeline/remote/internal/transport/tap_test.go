package transport

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

// trickle gives so many bytes at a time.
type trickle struct {
	io.Reader
	step int
}

func (r trickle) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), r.step)]) }

func tapped(stream []byte, step int) (passed []byte, taken []string, buffer int) {
	t := &tap{from: trickle{bytes.NewReader(stream), step}, handler: func(subject []byte) Handler {
		if string(subject) != "ours" {
			return nil
		}
		return func(message []byte, _ bool) { taken = append(taken, string(message)) }
	}}
	passed, _ = io.ReadAll(t)
	return passed, taken, len(t.buffer)
}

// FuzzTap requires that a payload is never taken for an operation, wherever the reads end.
func FuzzTap(f *testing.F) {
	f.Add("MSG ours 1 1\r\nx\r\n", uint16(0))
	f.Add("", uint16(2))
	f.Add(strings.Repeat("large\r\n", 50_000), uint16(60_000))
	f.Fuzz(func(t *testing.T, payload string, step uint16) {
		tapped([]byte(payload), int(step)+1) // as a whole stream, it need only end
		body := fmt.Sprintf("%d\r\n%s\r\n", len(payload), payload)
		others := "PING\r\nMSG theirs 2 " + body + "HMSG ours 1 0 " + body + "INFO {}\r\n"
		passed, taken, buffer := tapped([]byte("MSG ours 1 "+body+others+"MSG ours 1 reply "+body+others), int(step)+1)
		if string(passed) != others+others || !slices.Equal(taken, []string{payload, payload}) || buffer > maxTapBuffer {
			t.Errorf("it passed %.200q, took %.200q, and keeps %d bytes", passed, taken, buffer)
		}
	})
}
