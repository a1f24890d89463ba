package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const asServer = "FRAMERAIL_TEST_AS_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// run gives what a command prints. In it, the test's own program is the server.
func run(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), asServer+"=1", "GORACE=atexit_sleep_ms=0")
	out, err := command.CombinedOutput()
	return string(out), err
}

func TestAReplayPrintsTheRecordedState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	out, err := run(os.Args[0], "--frames", "32", "--record", path)
	_, state, found := strings.Cut(out, "state ")
	if err != nil || !found {
		t.Fatalf("%v: %s", err, out)
	}
	for _, threads := range []string{"1", "2", "8"} {
		if out, err := run(os.Args[0], "--replay", path, "--threads", threads); err != nil || !strings.HasSuffix(out, "state "+state) {
			t.Errorf("on %s threads: %v: %swant state %s", threads, err, out, state)
		}
	}
}

func TestARecordingWithNoRoomLeavesNoFileInTheWay(t *testing.T) {
	if _, err := os.Stat("/bin/sh"); err != nil {
		t.Skip("there is no shell to limit the size of files")
	}
	path := filepath.Join(t.TempDir(), "run.journal")
	out, err := run("/bin/sh", "-c", `ulimit -f 0; exec "$0" --frames 1 --record "$1"`, os.Args[0], path)
	if _, statErr := os.Stat(path); err == nil || !strings.Contains(out, path) || statErr == nil {
		t.Errorf("got %v: %s; the file: %v", err, out, statErr)
	}
}
