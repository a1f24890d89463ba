package journal

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const victimVariable = "FRAMERAIL_TEST_JOURNAL_VICTIM"

func TestAKilledWriterLeavesWholeFrames(t *testing.T) {
	moves := randomMoves(100)
	if path := os.Getenv(victimVariable); path != "" {
		writeUntilKilled(path, moves)
	}
	path := filepath.Join(t.TempDir(), "run")
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"="+path)
	defer must(victim.StdinPipe()).Close()
	check(t, victim.Start())
	seen := 0
	for deadline := time.Now().Add(time.Minute); seen == 0 && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		data, _ := os.ReadFile(path) // It may not exist yet.
		seen, _ = readAll(data)
	}
	check(t, victim.Process.Kill())
	_ = victim.Wait() // It reports the kill.

	r := must(Open(path))
	defer r.Close()
	for frames := 0; ; frames++ {
		f, err := r.Next()
		if errors.Is(err, ErrCut) && frames >= max(seen, 1) {
			return
		}
		if err != nil || !slices.Equal(decodeAll[move](r, f.Inputs), moves) {
			t.Fatalf("frame %d: %v", frames, err)
		}
	}
}

func writeUntilKilled(path string, moves []move) {
	go func() { // Do not outlive a test that dies first.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	w := must(Create(path, testHeader(), false))
	for writeFrame(w, 0, moves, nil) == nil {
		time.Sleep(time.Millisecond)
	}
	os.Exit(1)
}
