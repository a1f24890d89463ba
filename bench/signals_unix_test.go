//go:build unix

package bench_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// hangUpTwice is a program that gets one SIGHUP in a frame and one as it closes, as from a terminal and its shell.
func hangUpTwice(page string) {
	hangUp := func() error { return syscall.Kill(os.Getpid(), syscall.SIGHUP) }
	os.Args = []string{"game", "--warmup=-1", "--html", page}
	program := counter()
	program.Build = func(p *pipeline.Pipeline) error {
		p.Add("terminal", stage.New(func(s *stage.Setup) stage.Func {
			s.Cleanup(hangUp)
			return func(f *stage.Frame) error {
				if f.Number == 3 {
					return hangUp()
				}
				return nil
			}
		}))
		return nil
	}
	program.Main()
}

func TestAClosedTerminalEndsTheRunCleanly(t *testing.T) {
	if page := os.Getenv("HANG_UP_PAGE"); page != "" {
		hangUpTwice(page)
	}
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("under nohup, which the child would inherit")
	}
	page := filepath.Join(t.TempDir(), "page")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "HANG_UP_PAGE="+page, "GORACE=atexit_sleep_ms=0")
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if _, err := os.Stat(page); err != nil {
		t.Error(err)
	}
}

func TestNohupStillHolds(t *testing.T) {
	if os.Getenv("UNDER_NOHUP") != "" {
		_, stop := bench.Interrupted(t.Context())
		defer stop()
		if !signal.Ignored(syscall.SIGHUP) {
			t.Error("SIGHUP would end the run")
		}
		return
	}
	child := exec.CommandContext(t.Context(), "sh", "-c", `trap '' HUP; exec "$@"`, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "UNDER_NOHUP=1", "GORACE=atexit_sleep_ms=0")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
