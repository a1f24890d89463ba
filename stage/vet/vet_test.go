// Loading packages from source is slow under the race detector, and the checker has no goroutines.

//go:build !race

package vet_test

import (
	"os/exec"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/framerail/framerail/stage/vet"
)

func TestFindingsAndFixes(t *testing.T) {
	// The loader below may not download, and a workspace needs more of the module graph than a build does.
	fetch := exec.Command("go", "list", "-deps", "./...")
	fetch.Dir = analysistest.TestData()
	if output, err := fetch.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	analysistest.RunWithSuggestedFixes(t, analysistest.TestData(), vet.Analyzer, "./hazards", "./fixes", "./state")
}
