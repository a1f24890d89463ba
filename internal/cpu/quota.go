package cpu

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
)

// quota returns the CPUs' worth of time that the process's cgroups allow, the
// tightest on the way up to the root, or +Inf. The runtime's own reading is not
// enough: it rounds up, and to at least two, and spinning threads would then be
// throttled for the rest of each period.
// It also returns the files that say so.
func quota(root fs.FS) (limit float64, sources []string) {
	limit = math.Inf(1)
	read := func(name string) string {
		text := readText(root, name)
		if text != "" {
			sources = append(sources, name)
		}
		return text
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		if fields[1] == "" {
			limit = min(limit, tightest(read, "sys/fs/cgroup", fields[2], "cpu.max"))
		} else if controlsCPU(fields[1]) {
			// A mount may list the controllers in another order than the kernel does.
			mounts, _ := fs.ReadDir(root, "sys/fs/cgroup")
			for _, mount := range mounts {
				if controlsCPU(mount.Name()) {
					limit = min(limit, tightest(read, "sys/fs/cgroup/"+mount.Name(), fields[2], "cpu.cfs_quota_us", "cpu.cfs_period_us"))
				}
			}
		}
	}
	return limit, sources
}

func controlsCPU(controllers string) bool {
	return slices.Contains(strings.Split(controllers, ","), "cpu")
}

// tightest reads an allowance and a period from the files of a group and of those above it.
// In a container the group's own path is often absent, and the mount's root stands for it.
func tightest(read func(string) string, mount, group string, files ...string) float64 {
	limit := math.Inf(1)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		var text string
		for _, file := range files {
			text += read(path.Join(mount, group, file)) + " "
		}
		var allowance, period float64
		if _, err := fmt.Sscan(text, &allowance, &period); err == nil && allowance > 0 && period > 0 {
			limit = min(limit, allowance/period)
		}
		if group == "/" {
			return limit
		}
	}
}
