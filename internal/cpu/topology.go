// Package cpu finds the CPUs that the process may use, pins threads to them,
// and tells how crowded they are. Outside Linux it only counts them.
package cpu

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// rank orders the allowed CPUs from first choice to last: physical cores before
// their hyperthreads and, among those, the node with the most CPUs first. A CPU
// that root does not describe counts as a core of its own on node 0.
func rank(root fs.FS, allowed []int) []int {
	type place struct {
		id, sibling int
		node        string
	}
	places := make([]place, len(allowed))
	perCore, coresPerNode := map[string]int{}, map[string]int{}
	for i, id := range allowed {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d", id)
		places[i] = place{id: id, node: "node0"}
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
		return cmp.Or(a.sibling-b.sibling, coresPerNode[b.node]-coresPerNode[a.node], cmp.Compare(a.node, b.node))
	})
	ranked := make([]int, len(places))
	for i, p := range places {
		ranked[i] = p.id
	}
	return ranked
}

// readText returns a small system file's text, or "" if there is none.
func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}
