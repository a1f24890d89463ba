// Package cli holds what the framerail command and bench.Main's command line have in common.
package cli

import (
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"

	"github.com/framerail/framerail/internal/suggest"
)

// Version is the main module's, which the go command takes from the tag or the commit.
func Version() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		number = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// wanted says what the flag packages' own types take, since they say only "parse error".
var wanted = map[string]string{
	"bool":     "true or false",
	"int":      "a whole number",
	"int64":    "a whole number",
	"uint":     "a whole number, 0 or more",
	"uint64":   "a whole number, 0 or more",
	"float64":  "a number, such as 59.94",
	"duration": "a time with its unit, such as 10s or 500ms",
	"intSlice": "whole numbers with commas between them, such as 2,4,8",
}

// BadValue explains why a flag refused a value. kind is the name of its type in package pflag.
func BadValue(name, kind, value, cause string) error {
	if want := wanted[kind]; want != "" {
		return fmt.Errorf("--%s is %q, but must be %s", name, value, want)
	}
	return fmt.Errorf("--%s: %s", name, cause)
}

// UnknownFlag refuses a flag that is none of the known ones.
func UnknownFlag(name string, known iter.Seq[string]) error {
	return fmt.Errorf("there is no flag --%s%s", name, suggest.Hint(name, known))
}
