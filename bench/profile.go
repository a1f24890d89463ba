package bench

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/pkg/profile"
)

var profiles = map[string]struct {
	mode func(*profile.Profile)
	file string
}{
	"cpu":    {profile.CPUProfile, "cpu.pprof"},
	"mem":    {profile.MemProfileHeap, "mem.pprof"},
	"allocs": {profile.MemProfileAllocs, "mem.pprof"},
	"block":  {profile.BlockProfile, "block.pprof"},
	"mutex":  {profile.MutexProfile, "mutex.pprof"},
	"trace":  {profile.TraceProfile, "trace.out"},
}

func (s *Settings) profilePath() string {
	return filepath.Join(s.ProfileDir, profiles[s.Profile].file)
}

// startProfile comes after checkFiles, since the library exits if it cannot write.
func (s *session) startProfile() (stop func()) {
	if s.Profile == "" || inBrowser {
		return func() {}
	}
	running := profile.Start(profiles[s.Profile].mode, profile.ProfilePath(cmp.Or(s.ProfileDir, ".")), profile.NoShutdownHook, profile.Quiet)
	return func() {
		running.Stop()
		fmt.Fprintln(s.prog.Stderr, "wrote", s.profilePath())
	}
}
