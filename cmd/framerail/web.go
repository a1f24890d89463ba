package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/internal/web"
)

func newWebCommand() *cobra.Command {
	program := web.Program{Package: "."}
	var address, out string
	cmd := &cobra.Command{
		Use:   "web [PACKAGE] [-- FLAG...]",
		Short: "Build a program for the browser, and serve it or write the folder to publish",
		Long: `Web builds a main package for js/wasm and serves it, until Ctrl-C. Reloading the page builds
it again. What follows -- is the program's command line, and the page's address can add to it:
/?bots=20&record=run.journal

Files that the program writes stay in the browser, and the page's menu downloads them.
With --out, it writes a folder that any static web host can serve.`,
		Example: "  framerail web ./cmd/arena -- --bots 50\n  framerail web --files assets --out public",
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, program.Args = args[:dash], args[dash:]
			}
			if len(args) > 1 {
				return bench.Usagef("name one package, and put the program's own arguments after --")
			} else if len(args) == 1 {
				program.Package = args[0]
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "building %s for the browser\n", program.Package)
			if !cmd.Flags().Changed("out") {
				return program.Serve(cmd.Context(), address, func(url string) { fmt.Fprintln(cmd.OutOrStdout(), "open", url) })
			}
			if out == "" {
				return bench.Usagef("--out needs a folder")
			}
			if err := web.CheckFolder(out); err != nil {
				return err
			}
			site, err := program.Build(cmd.Context())
			if err != nil {
				return err
			}
			if err := site.Write(out); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s: a download of %.1f MB\n", out, float64(site.Size())/1e6)
			return err
		},
	}
	cmd.Flags().StringVar(&address, "listen", "8080", "serve at this `address`; a port alone is on loopback, and 0 is any free one")
	cmd.Flags().StringVar(&out, "out", "", "write the site to this `folder`, and do not serve it")
	cmd.Flags().StringArrayVar(&program.Files, "files", nil, "let the program open this file or `folder`; repeatable")
	cmd.Flags().StringVar(&program.Tags, "tags", "", "build with these comma-separated `tags`")
	cmd.MarkFlagsMutuallyExclusive("listen", "out")
	return cmd
}
