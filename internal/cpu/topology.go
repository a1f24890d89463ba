// Package cpu finds the CPUs that the process may use, pins threads to them,
// and tells how crowded they are. Outside Linux it only counts them.
package cpu

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
)

// rank orders the allowed CPUs from first choice to last: physical cores before
// their hyperthreads, among those big cores before little ones, and then the node
// with the most cores first. A CPU that root does not describe counts as a core
// of its own on node 0.
func rank(root fs.FS, allowed []int) []int {
	type place struct {
		id, sibling, size int
		node              string
	}
	places := make([]place, len(allowed))
	sizes := coreSizes(root, allowed)
	perCore, coresPerNode := map[string]int{}, map[string]int{}
	for i, id := range allowed {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d", id)
		places[i] = place{id: id, size: sizes[i], node: "node0"}
		if nodes, _ := fs.Glob(root, dir+"/node[0-9]*"); len(nodes) > 0 {
			places[i].node = strings.TrimPrefix(nodes[0], dir+"/")
		}
		if core := readText(root, dir+"/topology/thread_siblings_list"); core != "" {
			places[i].sibling = perCore[core]
			perCore[core]++
		}
		if places[i].sibling == 0 {
			coresPerNode[places[i].node]++
		}
	}
	slices.SortStableFunc(places, func(a, b place) int {
		return cmp.Or(a.sibling-b.sibling, b.size-a.size, coresPerNode[b.node]-coresPerNode[a.node], cmp.Compare(a.node, b.node))
	})
	ranked := make([]int, len(places))
	for i, p := range places {
		ranked[i] = p.id
	}
	return ranked
}

// coreSizes returns a larger number for each CPU of a faster kind. Arm systems give a
// capacity, and hybrid x86 chips show their kinds by their top frequencies.
func coreSizes(root fs.FS, cpus []int) []int {
	const alike = 0.9 // cores of one kind differ by a few percent in how high they boost
	sizes := make([]int, len(cpus))
	for _, file := range []string{"cpu_capacity", "cpufreq/cpuinfo_max_freq"} {
		for i, id := range cpus {
			sizes[i], _ = strconv.Atoi(readText(root, fmt.Sprintf("sys/devices/system/cpu/cpu%d/%s", id, file))) // 0 if not given
		}
		if len(sizes) > 0 && slices.Min(sizes) != slices.Max(sizes) {
			break
		}
	}
	kind := math.MaxInt
	for _, size := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(sizes)))) {
		if float64(size) < alike*float64(kind) {
			kind = size
		}
		for i := range sizes {
			if sizes[i] == size {
				sizes[i] = kind
			}
		}
	}
	return sizes
}

// readText returns a small system file's text, or "" if there is none.
func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}
