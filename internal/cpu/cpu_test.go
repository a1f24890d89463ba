package cpu

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
)

// topology describes each CPU by its node and the list of its core's CPUs.
func topology(cpus ...[2]string) fstest.MapFS {
	root := fstest.MapFS{}
	for id, c := range cpus {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/", id)
		root[dir+"node"+c[0]] = &fstest.MapFile{}
		root[dir+"topology/thread_siblings_list"] = &fstest.MapFile{Data: []byte(c[1] + "\n")}
	}
	return root
}

func sized(file string, sizes ...int) fstest.MapFS {
	root := fstest.MapFS{}
	for id, size := range sizes {
		root[fmt.Sprintf("sys/devices/system/cpu/cpu%d/%s", id, file)] = &fstest.MapFile{Data: fmt.Appendln(nil, size)}
	}
	return root
}

func TestRank(t *testing.T) {
	adjacent := topology([][2]string{{"0", "0-1"}, {"0", "0-1"}, {"0", "2-3"}, {"0", "2-3"}}...)
	twoNodes := topology([][2]string{{"0", "0,4"}, {"1", "1,5"}, {"0", "2,6"}, {"1", "3,7"}, {"0", "0,4"}, {"1", "1,5"}, {"0", "2,6"}, {"1", "3,7"}}...)
	for name, c := range map[string]struct {
		root          fstest.MapFS
		allowed, want []int
	}{
		"cores before hyperthreads":        {adjacent, []int{0, 1, 2, 3}, []int{0, 2, 1, 3}},
		"a hyperthread alone is a core":    {adjacent, []int{1, 2, 3}, []int{1, 2, 3}},
		"one node before two":              {twoNodes, []int{0, 1, 2, 3, 4, 5, 6, 7}, []int{0, 2, 1, 3, 4, 6, 5, 7}},
		"the node with more cores is best": {twoNodes, []int{0, 1, 3, 4}, []int{1, 3, 0, 4}},
		"big cores first, by capacity":     {sized("cpu_capacity", 400, 400, 1024, 760), []int{0, 1, 2, 3}, []int{2, 3, 0, 1}},
		"by frequency, a boost apart":      {sized("cpufreq/cpuinfo_max_freq", 3900, 5000, 5200, 3900), []int{0, 1, 2, 3}, []int{1, 2, 0, 3}},
		"no description":                   {fstest.MapFS{}, []int{2, 5}, []int{2, 5}},
	} {
		if got := rank(c.root, c.allowed); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestQuota(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  float64
	}{
		"no cgroups":      {nil, math.Inf(1)},
		"v2, unlimited":   {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, math.Inf(1)},
		"v2, a container": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "150000 100000\n"}, 1.5},
		"v2, a tighter parent": {map[string]string{
			"proc/self/cgroup":              "0::/pod/app\n",
			"sys/fs/cgroup/pod/cpu.max":     "200000 100000\n",
			"sys/fs/cgroup/pod/app/cpu.max": "400000 100000\n",
		}, 2},
		"v1, the group mounted as the root": {map[string]string{
			"proc/self/cgroup":                            "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":  "50000\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		}, 0.5},
		"v1, mounted in another order": {map[string]string{
			"proc/self/cgroup": "4:cpuacct,cpu:/app\n",
			"sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_quota_us":  "300000\n",
			"sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_period_us": "100000\n",
		}, 3},
		"v1, unlimited": {map[string]string{
			"proc/self/cgroup":                    "1:cpu:/\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us":  "-1\n",
			"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
		}, math.Inf(1)},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, _ := quota(root); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestReservationsKeepPoolsApart(t *testing.T) {
	m := Machine{Allowed: []int{5000, 5001, 5002}}
	first := m.Reserve(2, false)
	if refused := m.Reserve(2, false); refused != nil {
		t.Errorf("reserved %v beside %v", refused, first)
	}
	shared := m.Reserve(2, true)
	if !slices.Equal(first, []int{5000, 5001}) || !slices.Equal(shared, []int{5002, 5000}) {
		t.Errorf("reserved %v, then %v", first, shared)
	}
	Unreserve(first)
	Unreserve(shared)
	all := m.Reserve(3, false)
	defer Unreserve(all)
	if len(all) != 3 {
		t.Errorf("after giving all back, reserved %v", all)
	}
}

func TestProcsAreCountedAcrossHoldersAndRestored(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	machine := &limits{allowed: firstCPUs(64), quota: math.Inf(1)}
	expect := func(want, users int) {
		t.Helper()
		if got := runtime.GOMAXPROCS(0); got != want && want != runtime.NumCPU() || userProcs(machine) != users {
			t.Fatalf("GOMAXPROCS is %d, the user's %d; want %d and %d", got, userProcs(machine), want, users)
		}
	}
	var first, second Procs
	first.hold(2, machine)
	expect(3, 3)
	second.hold(4, machine)
	expect(7, 3)
	first.hold(0, machine)
	first.hold(0, machine)
	expect(5, 3)
	second.hold(0, machine)
	expect(3, 3)

	first.hold(4, machine)
	runtime.GOMAXPROCS(9)
	first.hold(0, machine)
	expect(9, 9)
}

func TestRaisedProcsFollowTheCPULimit(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	quota := func(cpus float64) *limits { return &limits{allowed: firstCPUs(1000), quota: cpus} }
	var held Procs
	held.hold(300, quota(4))
	for _, step := range []struct {
		quota float64
		want  int
	}{{200.5, 201}, {1, 2}} {
		if held.hold(300, quota(step.quota)); userProcs(quota(step.quota)) != step.want || runtime.GOMAXPROCS(0) <= 300 {
			t.Errorf("under a quota of %v GOMAXPROCS is %d, the user's %d", step.quota, runtime.GOMAXPROCS(0), userProcs(quota(step.quota)))
		}
	}
	if held.hold(0, quota(3)); runtime.GOMAXPROCS(0) != 3 {
		t.Errorf("GOMAXPROCS was put back to %d, and not to the new limit", runtime.GOMAXPROCS(0))
	}
}
