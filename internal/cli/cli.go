// Package cli holds what the framerail command and bench.Main's command line have in common.
package cli

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/pflag"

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

// BadValue explains why a flag refused a value.
func BadValue(f *pflag.Flag, value string, cause error) error {
	if want := wanted[f.Value.Type()]; want != "" {
		return fmt.Errorf("--%s is %q, but must be %s", f.Name, value, want)
	}
	return fmt.Errorf("--%s: %w", f.Name, cause)
}

// ExplainFlag rewords an error from parsing flags, since pflag's give no way out.
func ExplainFlag(flags *pflag.FlagSet, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return BadValue(bad.GetFlag(), bad.GetValue(), bad.Unwrap())
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value", bare.GetFlag().Name)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		name := unknown.GetSpecifiedName()
		return fmt.Errorf("there is no flag --%s%s", name, suggest.Hint(name, slices.Values(names)))
	}
	return err
}
