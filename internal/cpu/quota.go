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
func quota(root fs.FS) float64 {
	limit := math.Inf(1)
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		controllers := fields[1]
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		// In a container the group's own path is often absent, and the mount's root stands for it.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", controllers, group)
			text := readText(root, dir+"/cpu.max")
			if controllers != "" {
				text = readText(root, dir+"/cpu.cfs_quota_us") + " " + readText(root, dir+"/cpu.cfs_period_us")
			}
			var allowance, period float64
			if _, err := fmt.Sscan(text, &allowance, &period); err == nil && allowance > 0 && period > 0 {
				limit = min(limit, allowance/period)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
