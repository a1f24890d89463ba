package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/cmd/framerail/internal/scenario"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/internal/suggest"
)

func newScenarioCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "scenario NAME",
		Short: "Print a scenario to start your own from",
		Long: `A scenario describes an engine's stages, their costs and their dependencies, so that
'framerail bench' can try its shape before it is written. These come with the tool:

` + describeWorkloads(shippedScenarios()),
		Example: `  framerail scenario shooter > mine.toml
  framerail bench mine.toml --sweep`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: scenario.Shipped(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			source, err := scenario.Source(args[0])
			if err != nil {
				return bench.Usagef("%w", err)
			}
			_, err = cmd.OutOrStdout().Write(source)
			return err
		},
	}
}

var shippedScenarios = sync.OnceValue(func() (all []workload.Workload) {
	for _, name := range scenario.Shipped() {
		source, err := scenario.Source(name)
		cobra.CheckErr(err)
		w, err := scenario.Read(name+".toml", bytes.NewReader(source))
		cobra.CheckErr(err)
		all = append(all, w)
	}
	return all
})

func allWorkloads() []workload.Workload { return slices.Concat(workload.All, shippedScenarios()) }

func workloadNames() (names []string) {
	for _, w := range allWorkloads() {
		names = append(names, w.Name)
	}
	return names
}

func findWorkload(name string) (workload.Workload, error) {
	names := workloadNames()
	if i := slices.Index(names, name); i >= 0 {
		return allWorkloads()[i], nil
	}
	return workload.Workload{}, bench.Usagef("there is no workload %q%s; there are %s", name, suggest.Hint(name, slices.Values(names)), strings.Join(names, ", "))
}

func describeWorkloads(workloads []workload.Workload) string {
	var lines []string
	for _, w := range workloads {
		lines = append(lines, fmt.Sprintf("  %-10s %s", w.Name, w.About))
	}
	return strings.Join(lines, "\n")
}
