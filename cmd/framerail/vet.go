package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/framerail/framerail/stage/vet"
)

func newVetCommand() *cobra.Command {
	var tags string
	cmd := &cobra.Command{
		Use:   "vet [PACKAGE...]",
		Short: "Find code that makes a simulation differ between runs or machines",
		Long: `Vet reads the code that your simulation stages reach, and reports map iteration, the wall
clock, global randomness, arithmetic that may fuse, calls to package math that differ between
machines, and state that is changed but not declared.

To silence a line, put //framerail:ignore and a reason on it or above it.
This is the same as: go vet -vettool="$(command -v framerail)"`,
		Example: "  framerail vet ./...\n  framerail vet --fix ./...",
		RunE: func(cmd *cobra.Command, packages []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			args := []string{"vet", "-vettool=" + self}
			if tags != "" {
				args = append(args, "-tags="+tags)
			}
			for name, flags := range map[string][]string{"fix": {"-fix"}, "diff": {"-fix", "-diff"}, "json": {"-json"}} {
				if given, _ := cmd.Flags().GetBool(name); given {
					args = append(args, flags...)
				}
			}
			run := exec.CommandContext(cmd.Context(), "go", append(args, packages...)...)
			run.Stdout, run.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			if err := run.Run(); errors.As(err, new(*exec.ExitError)) {
				return errors.New("the code did not pass")
			} else if err != nil {
				return fmt.Errorf("it needs the go command: %w", err)
			}
			return nil
		},
	}
	cmd.Flags().Bool("fix", false, "apply the suggested fixes, and report nothing")
	cmd.Flags().Bool("diff", false, "print the suggested fixes as a patch")
	cmd.Flags().Bool("json", false, "print the findings as JSON")
	cmd.Flags().StringVar(&tags, "tags", "", "build with these comma-separated `tags`")
	cmd.MarkFlagsMutuallyExclusive("fix", "diff", "json")
	return cmd
}

// serveGoVet takes over the process if go vet has started it as its tool. It
// asks for the version, then for the flags, and then names a .cfg file for each package.
func serveGoVet(args []string) {
	if len(args) > 0 && (args[0] == "-V=full" || args[0] == "-flags" ||
		strings.HasSuffix(args[len(args)-1], ".cfg") && (len(args) == 1 || strings.HasPrefix(args[0], "-"))) {
		unitchecker.Main(vet.Analyzer)
	}
}
