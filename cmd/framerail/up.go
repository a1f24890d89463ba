package main

import (
	"github.com/spf13/cobra"

	"github.com/framerail/framerail/cmd/framerail/internal/cluster"
)

func newUpCommand() *cobra.Command {
	var frames uint64
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "up FILE.toml",
		Short: "Start a broker, a server, its units and its clients, and keep them running",
		Long: `Start the broker and the processes that a cluster file lists. Each gets its settings
and credentials on its standard input. One that fails is started again, with backoff.
It all ends when the server does, or on Ctrl-C.

Keys of the file:
  at the top    name, rate, seed, frames, ready_timeout, stop_timeout, command or go_package
  [broker]      listen, websocket, leaves, upstream, url, key, tls_cert, tls_key, tls_ca
  [settings]    anything, for every process
  [[process]]   type (server, unit or client), name, role, count, restarts, credentials,
                settings, command or go_package`,
		Example:           "  framerail up examples/cluster/cluster.toml --frames 300",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: filesOf("toml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := cluster.Load(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("frames") {
				file.Frames = frames
			}
			if dryRun {
				return file.Describe(cmd.OutOrStdout())
			}
			return file.Up(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().Uint64Var(&frames, "frames", 0, "have the server stop after this many frames; 0 is never")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the file and print what it would start")
	return cmd
}
