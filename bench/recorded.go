package bench

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/framerail/framerail/internal/text"
)

// journal returns the path of the journal that the run follows, if any.
func (c *commandLine) journal() string { return cmp.Or(c.settings.Replay, c.settings.Resume) }

// restorable reports whether a journal holds one of the program's flags whole, for a replay to set.
func (c *commandLine) restorable(f *flag.Flag) bool {
	if c.Recorded != nil {
		return slices.Contains(c.Recorded, f.Name)
	}
	return isScalar(f)
}

// isScalar reports whether a flag is a number or a switch.
func isScalar(f *flag.Flag) bool {
	return slices.Contains([]string{"bool", "int", "int64", "uint", "uint64", "float64", "duration"}, kindOf(f))
}

// isNetwork reports whether a flag is netplay's. A journal holds all that comes of those.
func isNetwork(f *flag.Flag) bool {
	_, is := f.Value.(interface{ IsNetworkFlag() })
	return is
}

// save returns the program's flags as a journal holds them.
func (c *commandLine) save() map[string]string {
	saved := map[string]string{}
	for _, f := range c.own {
		switch {
		case c.restorable(f):
			saved[f.Name] = f.Value.String()
		case c.Recorded == nil && !slices.Contains(c.Outputs, f.Name) && !isNetwork(f):
			// Enough to notice a change, and too little to find a password from.
			saved[f.Name] = fmt.Sprintf("(text %03x)", crc32.ChecksumIEEE([]byte(f.Value.String()))>>20)
		}
	}
	return saved
}

// restore sets the flags that the command line leaves out as they were recorded, and says what still differs.
func (c *commandLine) restore(recorded map[string]string) error {
	given := map[string]bool{}
	c.all.Visit(func(f *flag.Flag) { given[f.Name] = true })
	current := c.save()
	for _, f := range c.own {
		was, known := recorded[f.Name]
		if now, saved := current[f.Name]; !known || !saved || now == was {
			continue
		}
		setting := "--" + f.Name + "=" + text.Plain(was)
		switch {
		case !c.restorable(f):
			fmt.Fprintf(c.Stderr, "warning: %s was recorded with another --%s, so the replay may differ\n", c.journal(), f.Name)
		case given[f.Name]:
			fmt.Fprintf(c.Stderr, "warning: %s was recorded with %s, so the replay may differ\n", c.journal(), setting)
		case c.all.Set(f.Name, was) != nil:
			return fmt.Errorf("%s was recorded with %s, which this program does not take; give --%s yourself", c.journal(), setting, f.Name)
		default:
			fmt.Fprintf(c.Stderr, "replaying with %s, as recorded\n", setting)
		}
	}
	return nil
}
