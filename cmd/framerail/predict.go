package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/cmd/framerail/internal/predict"
	"github.com/framerail/framerail/pipeline"
)

func newPredictCommand() *cobra.Command {
	var threads []int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "predict RUN.json",
		Short: "Simulate a saved run on more cores, and name what limits it",
		Long: `Predict simulates the stage and chunk times of a saved run on other numbers of threads,
and names the stage that limits scaling. Costs stay as they were measured, so only a run on
several threads includes the cost of moving data between cores.`,
		Example: `  framerail bench --threads 1 --json > run.json
  framerail predict run.json --threads 4,16,64`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: filesOf("json"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkThreadCounts("--threads", threads); err != nil {
				return err
			}
			run, err := readRun(cmd, args[0])
			if err != nil {
				return err
			}
			result, err := predict.Run(run, threads)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return printResult(cmd, result, asJSON)
		},
	}
	cmd.Flags().IntSliceVar(&threads, "threads", []int{2, 4, 8, 16, 64}, "the thread `counts` to simulate")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the prediction as JSON")
	return cmd
}

func checkThreadCounts(flag string, counts []int) error {
	if i := slices.IndexFunc(counts, func(n int) bool { return n < 1 || n > pipeline.MaxThreads }); i >= 0 {
		return bench.Usagef("%s has %d, but each must be from 1 to %d", flag, counts[i], pipeline.MaxThreads)
	}
	return nil
}
