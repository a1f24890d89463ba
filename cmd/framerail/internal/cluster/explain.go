package cluster

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/framerail/framerail/internal/text/tomlerr"
)

// explain gives the line, but never quotes it: a setting may be a secret.
func explain(name string, source []byte, err error) error {
	if unknown := new(toml.StrictMissingError); errors.As(err, &unknown) {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: there is no key %.80q (see framerail up --help); a program's own go under [settings]", name, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if line, cause, ok := tomlerr.Explain(source, err); ok {
		cause = wrongType.ReplaceAllString(cause, "the value is a TOML $1, but must be a $2; text takes quotes, numbers none, and a command is a list")
		return fmt.Errorf("%s:%d: %s", name, line, cause)
	}
	return fmt.Errorf("%s: %w", name, err)
}

var wrongType = regexp.MustCompile(`^cannot decode TOML (.+) into struct field \S+ of type \*?(\S+)$`)
