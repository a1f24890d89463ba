package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/framerail/framerail/bench/peers/internal/results"
)

const ours = "framerail"

// scores holds every sample, in the order that names first appeared.
type scores struct {
	workloads []*workload
}

type workload struct {
	name               string
	contestants, units []string
	samples            map[cell][]float64
}

type cell struct{ contestant, unit string }

func (s *scores) add(r results.Result) {
	name, contestant := path.Split(r.Name)
	name = cmp.Or(strings.TrimSuffix(name, "/"), contestant)
	i := slices.IndexFunc(s.workloads, func(w *workload) bool { return w.name == name })
	if i < 0 {
		i = len(s.workloads)
		s.workloads = append(s.workloads, &workload{name: name, samples: map[cell][]float64{}})
	}
	w := s.workloads[i]
	w.contestants = appendNew(w.contestants, contestant)
	for _, m := range r.Metrics {
		at := cell{contestant, m.Unit}
		if m.Unit == results.FloorUnit {
			at.contestant = "" // one floor for all
		} else {
			w.units = appendNew(w.units, m.Unit)
		}
		w.samples[at] = append(w.samples[at], m.Value)
	}
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// median is NaN if there are no samples.
func (w *workload) median(contestant, unit string) float64 {
	sorted := slices.Sorted(slices.Values(w.samples[cell{contestant, unit}]))
	if len(sorted) == 0 {
		return math.NaN()
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s *scores) print(out io.Writer) {
	for _, w := range s.workloads {
		w.print(out)
	}
}

func (w *workload) print(out io.Writer) {
	type column struct {
		title, unit string
		less        float64
	}
	floor := w.median("", results.FloorUnit)
	var columns []column
	for _, unit := range w.units {
		title := strings.TrimSuffix(unit, "-ns")
		columns = append(columns, column{title, unit, 0})
		if isTime(unit) && !math.IsNaN(floor) {
			columns = append(columns, column{"above floor", unit, floor})
		}
	}
	fmt.Fprint(out, "\n", w.name)
	if !math.IsNaN(floor) {
		fmt.Fprint(out, ": floor ", format(floor, results.FloorUnit))
	}
	fmt.Fprintln(out)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, c := range columns {
		fmt.Fprint(table, "\t", c.title)
	}
	for _, contestant := range w.contestants {
		fmt.Fprint(table, "\n  ", contestant)
		for _, c := range columns {
			value, base := w.median(contestant, c.unit)-c.less, w.median(ours, c.unit)-c.less
			fmt.Fprint(table, "\t", format(value, c.unit))
			if contestant != ours && base > 0 && value > 0 {
				fmt.Fprintf(table, " (%s×)", threeDigits(value/base))
			}
		}
	}
	fmt.Fprintln(table)
	table.Flush()
}

func isTime(unit string) bool {
	return strings.HasPrefix(unit, "ns/") || strings.HasSuffix(unit, "-ns")
}

func format(value float64, unit string) string {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return "-"
	case !isTime(unit):
		return threeDigits(value)
	case size >= 1e6:
		return threeDigits(value/1e6) + " ms"
	case size >= 1e3:
		return threeDigits(value/1e3) + " µs"
	default:
		return threeDigits(value) + " ns"
	}
}

// threeDigits shows at least three significant digits, and no exponent.
func threeDigits(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(value))))
	return strconv.FormatFloat(value, 'f', max(decimals, 0), 64)
}
