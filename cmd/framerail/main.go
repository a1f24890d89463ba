// Framerail measures frame pipelines, explains their late frames, and reads their journals.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/internal/cli"
)

func main() {
	serveGoVet(os.Args[1:])
	os.Exit(execute(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "framerail",
		Short: "Measure frame pipelines and explain their late frames",
		Long: `Framerail measures frame pipelines, explains their late frames, and reads their journals.
Start with 'framerail bench'.

The exit status is 0 on success, 1 on failure, and 2 for a wrong command line.`,
		Version:       cli.Version(),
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
		newVetCommand(),
		newWebCommand(),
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

// abrupt are the commands that have nothing to finish, so that Ctrl-C simply ends them.
var abrupt = []string{"report", "compare", "predict"}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return cli.ExplainFlag(cmd.Flags(), err) })
	addCompletion(root)
	// Cobra's errors are plain, but all of them come before this hook.
	accepted, stopListening := false, func() {}
	defer func() { stopListening() }()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		if !slices.Contains(abrupt, cmd.Name()) {
			ctx, stopListening = bench.Interrupted(ctx)
			cmd.SetContext(ctx)
		}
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

// addCompletion adds cobra's command, which by itself would print its help as the script for an unknown shell.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.RunE = func(*cobra.Command, []string) error {
			return bench.Usagef("name a shell: bash, zsh, fish or powershell")
		}
	}
}

// offer completes a flag from a fixed list.
func offer(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// filesOf completes arguments with the files that have the given extension.
func filesOf(extension string) cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{extension}, cobra.ShellCompDirectiveFilterFileExt)
}
