// Loading packages from source is slow under the race detector, and the checker has no goroutines.

//go:build !race

package vet_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/framerail/framerail/stage/vet"
)

func TestFindingsAndFixes(t *testing.T) {
	analysistest.RunWithSuggestedFixes(t, analysistest.TestData(), vet.Analyzer, "./hazards", "./fixes", "./state")
}
