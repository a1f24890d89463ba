package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/output"
)

// File is a path on a command line, which may be empty, and the flag or argument that it belongs to.
type File struct{ Role, Path string }

// CheckOutputs refuses outputs that would replace one another, a file in others, or a journal,
// which is the one thing that another run cannot make again.
func CheckOutputs(outputs []File, others ...File) error {
	var mistakes []error
	for _, out := range outputs {
		earlier := len(mistakes)
		for _, other := range others {
			if output.Same(out.Path, other.Path) {
				mistakes = append(mistakes, fmt.Errorf("%s and %s both name %s; give each a file of its own", other.Role, out.Role, out.Path))
			}
		}
		switch {
		case len(mistakes) > earlier:
		case strings.HasPrefix(out.Path, "--"):
			mistakes = append(mistakes, fmt.Errorf("%s needs a file, and took %s for one", out.Role, out.Path))
		case out.Role != "--record" && out.Role != "--resume" && JournalAt(out.Path) != nil:
			mistakes = append(mistakes, fmt.Errorf("%s would overwrite the journal %s; name another file", out.Role, out.Path))
		}
		others = append(others, out)
	}
	return errors.Join(mistakes...)
}

// JournalAt returns the header of the journal at path, or nil if there is none that can be read twice.
func JournalAt(path string) *journal.Header {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	r, err := journal.Open(path)
	if err != nil {
		return nil
	}
	defer r.Close()
	return r.Header()
}
