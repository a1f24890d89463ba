package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/framerail/framerail/pipeline"
)

const asServer = "FRAMERAIL_TEST_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		main()
	}
	os.Exit(m.Run())
}

func server(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asServer+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestReplayPrintsTheRecordedState(t *testing.T) {
	journal := filepath.Join(t.TempDir(), "run.journal")
	recorded, err := server(t, "--frames", "24", "--record", journal).CombinedOutput()
	if err != nil || !strings.HasPrefix(string(recorded), "state ") {
		t.Fatalf("%v: %s", err, recorded)
	}
	for _, threads := range []string{"1", "2", "8"} {
		if replayed, err := server(t, "--replay", journal, "--threads", threads).CombinedOutput(); err != nil || string(replayed) != string(recorded) {
			t.Errorf("on %s threads: %v: %s, want %s", threads, err, replayed, recorded)
		}
	}
}

func TestBotsAnswerOverUDP(t *testing.T) {
	p := pipeline.New(pipeline.Config{Rate: 128, Frames: 128 * 60})
	if err := build(p); err != nil {
		t.Fatal(err)
	}
	packets := 0
	p.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
		if packets += r.Inboxes[0].Events; packets >= *bots {
			p.Stop()
		}
	})
	if err := p.Run(t.Context()); err != nil || packets < *bots {
		t.Errorf("%v, after %d packets", err, packets)
	}
}

func TestASignalEndsTheRunCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("signals cannot be sent")
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		cmd, stdout := server(t, "--live", "0", "--bench"), new(strings.Builder)
		cmd.Stdout = stdout
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(stderr).ReadString('\n') // the page's address, which comes after the handlers are set
		if err := cmd.Process.Signal(signal); err != nil {
			t.Error(err)
		}
		complaints, _ := io.ReadAll(stderr)
		if err := cmd.Wait(); err != nil || !strings.Contains(stdout.String(), "128 Hz") || !strings.Contains(stdout.String(), "\nstate ") {
			t.Errorf("after %v: %v\n%s%s", signal, err, stdout, complaints)
		}
	}
}
