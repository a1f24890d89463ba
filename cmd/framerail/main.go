// Framerail measures frame pipelines, explains their late frames, and reads their journals.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
)

func main() {
	ctx, stop := bench.Interrupted(context.Background())
	status := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "framerail",
		Short: "Measure frame pipelines and explain their late frames",
		Long: `Framerail measures frame pipelines, explains their late frames, and reads their journals.
Start with 'framerail bench'.

The exit status is 0 on success, 1 on failure, and 2 for a wrong command line.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("framerail {{.Version}}\n")
	root.AddCommand(
		newBenchCommand(),
		newReportCommand(),
		newCompareCommand(),
		newPredictCommand(),
		newScenarioCommand(),
		newLogCommand(),
		newUpCommand(),
		newFindCommand(),
		newCredentialsCommand(),
	)
	return root
}

// statusError ends the command with an exit status of its own.
type statusError struct {
	error
	status int
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra's errors are plain, but all of them come before this hook.
	accepted := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !accepted {
		err = bench.Usagef("%w", err)
	}
	status = bench.ExitStatus(stderr, cmd.CommandPath(), err)
	if own := (statusError{}); errors.As(err, &own) {
		return own.status
	}
	return status
}

// version is the module's, which the go command takes from the tag or the commit.
func version() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		number = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// offer completes a flag from a fixed list.
func offer(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// filesOf completes arguments with the files that have the given extension.
func filesOf(extension string) cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{extension}, cobra.ShellCompDirectiveFilterFileExt)
}
