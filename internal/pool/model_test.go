package pool

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheProtocolModel(t *testing.T) {
	if _, err := exec.LookPath("spin"); err != nil || testing.Short() {
		t.Skip("needs spin, and is left out of short runs")
	}
	for flags, sound := range map[string]bool{
		"-DFRAMES=3":             true,
		"-DFRAMES=1 -DTHREADS=3": true,
		"-DNO_RECHECK":           false,
		"-DNO_BARRIER_WAKE":      false,
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			check := exec.Command("sh", "-c", "spin "+flags+" -a pool.pml && cc -DSAFETY -o pan pan.c && ./pan -w22")
			check.Dir = dir
			out, err := check.CombinedOutput()
			if err != nil || strings.Contains(string(out), "too small") || strings.Contains(string(out), "errors: 0") != sound {
				t.Errorf("%v:\n%s", err, out)
			}
		})
	}
}
