package debugger

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// desyncText matches netplay.Desync.String.
var desyncText = regexp.MustCompile(`in frame (\d+)(?:, in (.*?) of stage ("(?:[^"\\]|\\.)*"))?`)

// Desync is Compare for the directory that a netplay guest writes when it differs from its host. The two states
// are of a later frame, so the differences in the state that differed first are listed first.
func (s *Session) Desync(ctx context.Context, dir string) (*Comparison, error) {
	c, err := s.Compare(ctx, filepath.Join(dir, "guest.save"), filepath.Join(dir, "host.save"))
	if c == nil {
		return nil, err
	}
	c.Names = [2]string{"guest", "host"}
	account, _ := os.ReadFile(filepath.Join(dir, "desync.txt")) // the states can do without it
	named := desyncText.FindStringSubmatch(string(account))
	if named == nil {
		return c, nil
	}
	c.Summary = "The" + strings.TrimPrefix(strings.TrimSpace(string(account)), "the") + "."
	c.Frame, _ = strconv.ParseUint(named[1], 10, 64)
	state := unquote(named[3]) + ":" + named[2]
	first, _ := firstDifferences(state, c.First.Part(state), c.Second.Part(state), listedDifferences)
	all := slices.Concat(first, slices.DeleteFunc(c.Differences, func(d Difference) bool {
		return slices.ContainsFunc(first, func(listed Difference) bool { return listed.Path == d.Path })
	}))
	c.Differences, c.More = all[:min(len(all), listedDifferences)], c.More || len(all) > listedDifferences
	return c, nil
}
