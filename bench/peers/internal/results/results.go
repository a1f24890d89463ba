// Package results reads the lines that Go benchmarks print.
package results

import (
	"strconv"
	"strings"
)

// FloorUnit is the metric by which a benchmark states the least time possible.
const FloorUnit = "floor-ns"

// Metric is one figure of a result.
type Metric struct {
	Value float64
	Unit  string
}

// Result is one run of one benchmark.
type Result struct {
	Name    string // without "Benchmark", and with any suffix for GOMAXPROCS
	Metrics []Metric
}

// Parse reads a line, and reports whether it is a result.
func Parse(line string) (Result, bool) {
	fields := strings.Fields(line)
	if len(fields) < 4 || len(fields)%2 != 0 {
		return Result{}, false
	}
	name, ok := strings.CutPrefix(fields[0], "Benchmark")
	if _, err := strconv.Atoi(fields[1]); !ok || err != nil {
		return Result{}, false
	}
	result := Result{Name: name}
	for i := 2; i < len(fields); i += 2 {
		value, err := strconv.ParseFloat(fields[i], 64)
		if err != nil {
			return Result{}, false
		}
		result.Metrics = append(result.Metrics, Metric{value, fields[i+1]})
	}
	return result, true
}
