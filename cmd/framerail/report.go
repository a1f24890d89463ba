package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/cli"
	"github.com/framerail/framerail/internal/output"
)

// readRun loads a saved run. A path of - is standard input.
func readRun(cmd *cobra.Command, path string) (*report.Run, error) {
	if cli.JournalAt(path) != nil {
		return nil, fmt.Errorf("%s is a journal, not a saved run; to measure it, run its program with --replay %[1]s --json", path)
	}
	if path != "-" {
		return report.ReadFile(path)
	}
	run, err := report.Read(cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return run, nil
}

// result is what a command prints, in either form.
type result interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
}

func printResult(cmd *cobra.Command, r result, asJSON bool) error {
	if asJSON {
		return r.WriteJSON(cmd.OutOrStdout())
	}
	return r.WriteText(cmd.OutOrStdout())
}

type export struct {
	flag, about string
	write       func(*report.Run, io.Writer) error
	path        string
}

func newReportCommand() *cobra.Command {
	exports := []export{
		{flag: "html", about: "a self-contained page", write: (*report.Run).WriteHTML},
		{flag: "text", about: "the latency table", write: (*report.Run).WriteText},
		{flag: "trace", about: "a timeline for Perfetto", write: (*report.Run).WriteTrace},
		{flag: "csv", about: "frame times", write: (*report.Run).WriteCSV},
		{flag: "dot", about: "the plan, for Graphviz,", write: (*report.Run).WriteDOT},
		{flag: "mermaid", about: "the plan, for Mermaid,", write: (*report.Run).WriteMermaid},
	}
	cmd := &cobra.Command{
		Use:   "report RUN.json",
		Short: "Make a page, a trace, a graph or a table from a saved run",
		Long: `Report reads a run that --json or --spikes saved, and writes it in other forms.
With no flag it prints the latency table and writes the page beside the run, as RUN.html.
A file of - is standard input or output.`,
		Example: `  framerail report run.json
  framerail report run.json --trace trace.json --csv frames.csv
  framerail report run.json --dot - | dot -Tsvg > plan.svg`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: filesOf("json"),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, e := range exports {
				if e.path == "" && cmd.Flags().Changed(e.flag) {
					return bench.Usagef("--%s needs a file, or - for standard output", e.flag)
				}
			}
			if cmd.Flags().NFlag() == 0 {
				if exports[1].path = "-"; args[0] != "-" {
					exports[0].path = strings.TrimSuffix(args[0], ".json") + ".html"
				}
			}
			return writeExports(cmd, args[0], slices.DeleteFunc(exports, func(e export) bool { return e.path == "" }))
		},
	}
	for i := range exports {
		cmd.Flags().StringVar(&exports[i].path, exports[i].flag, "", "write "+exports[i].about+" to `file`")
	}
	return cmd
}

func writeExports(cmd *cobra.Command, from string, exports []export) error {
	var files []cli.File
	for _, e := range exports {
		files = append(files, cli.File{Role: "--" + e.flag, Path: e.path})
	}
	source := cli.File{Role: "the run"}
	if from != "-" {
		source.Path = from
	}
	if err := cli.CheckOutputs(files, source); err != nil {
		return bench.Usagef("%w", err)
	}
	run, err := readRun(cmd, from)
	if err != nil {
		return err
	}
	for _, e := range exports {
		if e.path == "-" {
			err = e.write(run, cmd.OutOrStdout())
		} else if err = output.Write(e.path, func(w io.Writer) error { return e.write(run, w) }); err == nil {
			cmd.PrintErrln("wrote", e.path)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", e.flag, err)
		}
	}
	return nil
}
