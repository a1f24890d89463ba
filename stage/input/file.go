package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/framerail/framerail/internal/output"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/internal/text/tomlerr"
)

// maxFileSize is far more than any bindings need.
const maxFileSize = 1 << 20

// A player's own table within a context is named by this and their number.
const playerTable = "player"

// SaveBindings replaces the file at path, whole or not at all. See [WriteBindings].
func SaveBindings(path string, bindings []Rebind) error {
	return output.Replace(path, func(w io.Writer) error { return WriteBindings(w, bindings) })
}

// WriteBindings writes TOML that a player can edit: a table for each context, and within it one for each player but 0.
func WriteBindings(w io.Writer, bindings []Rebind) error {
	type table = map[string]any
	file := table{}
	for _, b := range bindings {
		if err := b.check(b.Context); err != nil {
			return err
		}
		path, t := []string{b.Context}, file
		if b.Player > 0 {
			path = append(path, fmt.Sprint(playerTable, b.Player))
		}
		for _, name := range path {
			if t[name] == nil {
				t[name] = table{}
			}
			inner, ok := t[name].(table)
			if t = inner; !ok {
				return errNamedAsPlayer(name)
			}
		}
		if _, ok := t[b.Action].(table); ok {
			return errNamedAsPlayer(b.Action)
		}
		names := make([]string, len(b.Keys))
		for i, k := range b.Keys {
			names[i] = k.String()
		}
		t[b.Action] = names
	}
	return toml.NewEncoder(w).Encode(file)
}

func errNamedAsPlayer(action string) error {
	return fmt.Errorf("input: the action %q has the name of a player's table; rename it", action)
}

// LoadBindings reads a file of bindings, for [Mapper.Rebind]. If there is none, the error wraps fs.ErrNotExist.
func LoadBindings(path string) ([]Rebind, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	defer file.Close()
	return ReadBindings(path, file)
}

// ReadBindings is LoadBindings from a reader. The name is for errors.
func ReadBindings(name string, r io.Reader) ([]Rebind, error) {
	bindings, err := readBindings(r)
	if err != nil {
		return nil, fmt.Errorf("input: %s: %w", name, err)
	}
	return bindings, nil
}

func readBindings(r io.Reader) (all []Rebind, err error) {
	data, err := io.ReadAll(io.LimitReader(text.Reader(r), maxFileSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxFileSize {
		return nil, errors.New("it is over 1 MiB, too large to be bindings")
	}
	var file map[string]any
	if err := toml.Unmarshal(data, &file); err != nil {
		if line, cause, ok := tomlerr.Explain(data, err); ok {
			err = fmt.Errorf(`line %d: %s (a binding looks like jump = ["Space", "PadA"])`, line, cause)
		}
		return nil, err
	}
	for _, context := range slices.Sorted(maps.Keys(file)) {
		actions, ok := file[context].(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%q is in no context; put a line such as [game] above it", context)
		}
		if all, err = appendTable(all, context, 0, actions); err != nil {
			return nil, fmt.Errorf("context %q: %w", context, err)
		}
	}
	slices.SortStableFunc(all, func(a, b Rebind) int {
		return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Player, b.Player))
	})
	return all, nil
}

func appendTable(all []Rebind, context string, player uint8, table map[string]any) (_ []Rebind, err error) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if inner, ok := table[name].(map[string]any); ok {
			digits, named := strings.CutPrefix(fold(name), playerTable)
			number, err := strconv.ParseUint(digits, 10, 8)
			if !named || err != nil || number >= MaxPlayers || player != 0 {
				return nil, fmt.Errorf("the table %q is not a player's; those are player0 to player%d", name, MaxPlayers-1)
			}
			if all, err = appendTable(all, context, uint8(number), inner); err != nil {
				return nil, err
			}
			continue
		}
		b := Binding{Action: name, Player: player}
		if b.Keys, err = parseKeys(table[name]); err != nil {
			return nil, fmt.Errorf("action %q: %w", name, err)
		}
		all = append(all, Rebind{context, b})
	}
	return all, nil
}

// parseKeys takes a list of names, or one alone. A digit needs no quotes.
func parseKeys(value any) (keys []Key, err error) {
	names, ok := value.([]any)
	if !ok && value != "" {
		names = []any{value}
	}
	for _, name := range names {
		k, ok := spellings()[fold(fmt.Sprint(name))]
		if !ok {
			return nil, errNoKey(fmt.Sprint(name))
		}
		keys = append(keys, k)
	}
	return keys, nil
}
