package transport

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

type pipeDialer struct{ end net.Conn }

func (d pipeDialer) Dial(string, string) (net.Conn, error) { return d.end, nil }

func TestASocketIsClosedOnlyWhenNothingMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		s, _ := dialer{new(Conn), pipeDialer{near}, nil}.Dial("", "")
		go func() {
			for range 20 {
				time.Sleep(5 * time.Second)
				_, _ = far.Write([]byte{1})
			}
			for range 20 {
				time.Sleep(5 * time.Second)
				_, _ = io.CopyN(io.Discard, far, 128<<10)
			}
		}()
		if _, err := io.CopyN(io.Discard, s, 20); err != nil {
			t.Fatalf("a slow read: %v", err)
		}
		if _, err := s.Write(make([]byte, 20*128<<10)); err != nil {
			t.Fatalf("a slow write: %v", err)
		}
		start := time.Now()
		if _, err := s.Read(make([]byte, 1)); !errors.Is(err, io.ErrClosedPipe) || time.Since(start) > 10*time.Second {
			t.Errorf("on a dead link, got %v after %v", err, time.Since(start))
		}
	})
}
