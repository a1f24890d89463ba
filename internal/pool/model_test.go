package pool

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheProtocolModels(t *testing.T) {
	if _, err := exec.LookPath("spin"); err != nil || testing.Short() {
		t.Skip("needs spin, and is left out of short runs")
	}
	for model, sound := range map[string]bool{
		"-DFRAMES=3 pool.pml":             true,
		"-DFRAMES=1 -DTHREADS=3 pool.pml": true,
		"-DNO_RECHECK pool.pml":           false,
		"-DNO_BARRIER_WAKE pool.pml":      false,
		"-DNO_TAKE pool.pml":              false,

		"-DLOOPS=3 -DGROUPS loop.pml":     true,
		"-DHELPERS=2 -DCHUNKS=2 loop.pml": true,
		"-DNO_HEADER_CHECK loop.pml":      false,
		"-DNO_OWNER_WAKE loop.pml":        false,
		"-DLATE_RESET loop.pml":           false,

		"lead.pml":                                   true,
		"-DJOBS=1 -DSTOP -DLOSE_ONE lead.pml":        true,
		"-DJOBS=1 -DLOSE_ONE lead.pml":               true,
		"-DNO_ALERT lead.pml":                        false,
		"-DJOBS=1 -DNO_SECOND_LOOK lead.pml":         false,
		"-DJOBS=1 -DSTOP -DNO_FLAG lead.pml":         false,
		"-DJOBS=1 -DLOSE_ONE -DONE_WATCHER lead.pml": false,
	} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			check := exec.Command("sh", "-c", "spin -a "+model+" && cc -DSAFETY -o pan pan.c && ./pan -w22 -m100000")
			check.Dir = dir
			out, err := check.CombinedOutput()
			if err != nil || strings.Contains(string(out), "too small") || strings.Contains(string(out), "errors: 0") != sound {
				t.Errorf("%v:\n%s", err, out)
			}
		})
	}
}
