// Package proptest runs property tests on the same cases every time.
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// This precedes the parsing of flags, so -rapid.seed=0 still explores new cases.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
