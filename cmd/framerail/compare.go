package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/cmd/framerail/internal/compare"
)

// percent is a flag that holds a fraction.
type percent float64

func (p *percent) Type() string   { return "percent" }
func (p *percent) String() string { return fmt.Sprintf("%.4g%%", 100*float64(*p)) }

func (p *percent) Set(value string) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(value, "%")), 64)
	if inRange := n >= 0 && n <= 1e6; err != nil || !inRange {
		return errors.New("it must be a percentage, such as 5 or 5%")
	}
	*p = percent(n / 100)
	return nil
}

func newCompareCommand() *cobra.Command {
	thresholds, asJSON := compare.Thresholds{Median: 0.05, Tail: 0.5}, false
	cmd := &cobra.Command{
		Use:   "compare OLD.json NEW.json",
		Short: "Compare two saved runs, and fail on a regression",
		Long: `Compare prints how the frame's latency and each stage changed, with confidence intervals.
A figure is a regression if its whole interval lies past the threshold.

The exit status is 1 for a regression, 0 for none, and 2 if the runs could not be compared.`,
		Example: `  ./server --replay match.journal --unchecked --json > new.json
  framerail compare old.json new.json --threshold 10%`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: filesOf("json"),
		RunE: func(cmd *cobra.Command, args []string) error {
			const trouble = 2
			if args[0] == "-" && args[1] == "-" {
				return bench.Usagef("only one of the runs can come from standard input")
			}
			var runs [2]*report.Run
			for i, path := range args {
				var err error
				if runs[i], err = readRun(cmd, path); err != nil {
					return statusError{err, trouble}
				}
				if err := compare.Usable(runs[i]); err != nil {
					return statusError{fmt.Errorf("%s: %w", path, err), trouble}
				}
			}
			result := compare.Runs(runs[0], runs[1], thresholds)
			if err := printResult(cmd, result, asJSON); err != nil {
				return statusError{err, trouble}
			}
			if result.Regressions > 0 {
				return fmt.Errorf("%s is slower than %s", args[1], args[0])
			}
			return nil
		},
	}
	cmd.Flags().Var((*percent)(&thresholds.Median), "threshold", "the slowdown to let through in the median of the frame or a stage")
	cmd.Flags().Var((*percent)(&thresholds.Tail), "tail-threshold", "the same for the mean, p90, p99 and missed deadlines")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the comparison as JSON")
	return cmd
}
