package ai

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/framerail/framerail/ai/internal/terrain"
)

// ReadGrid reads a map in the Moving AI format: the lines "type octile", "height H", "width W" and
// "map", then H rows of W cells. The cells . G and S are open; @ O T and W are blocked.
func ReadGrid(r io.Reader) (*Grid, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	lines.Split(splitLines)
	var file mapFile
	number := 1
	for ; lines.Scan(); number++ {
		if err := file.add(strings.TrimSpace(lines.Text())); err != nil {
			return nil, fmt.Errorf("ai: map line %d: %w", number, errors.Join(lines.Err(), err))
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("ai: map line %d is too long: a row has at most %d cells", number, MaxSide)
	case err != nil:
		return nil, fmt.Errorf("ai: map line %d: %w", number, err)
	case !file.inRows:
		return nil, errors.New("ai: the map ends before its rows: " + headerHelp)
	case file.rows() < file.size.Y:
		return nil, fmt.Errorf("ai: the map ends after %d of its %d rows: add the rest, or correct the height", file.rows(), file.size.Y)
	}
	return gridOf(terrain.New(file.size, file.costs)), nil
}

// splitLines is bufio.ScanLines, but a lone carriage return also ends a line.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

const headerHelp = `a map starts with the lines "type octile", "height H", "width W" and "map"`

// mapFile is a map being read.
type mapFile struct {
	size   image.Point
	inRows bool
	costs  []uint8
}

func (f *mapFile) rows() int { return len(f.costs) / f.size.X }

func (f *mapFile) add(line string) error {
	switch {
	case line == "":
		return nil
	case f.inRows:
		return f.addRow(line)
	}
	switch words := strings.Fields(strings.ToLower(line)); {
	case len(words) == 2 && words[0] == "type" && words[1] == "octile":
		return nil
	case len(words) == 2 && words[0] == "width":
		return setSide(&f.size.X, words[0], words[1])
	case len(words) == 2 && words[0] == "height":
		return setSide(&f.size.Y, words[0], words[1])
	case len(words) == 1 && words[0] == "map" && f.size.X > 0 && f.size.Y > 0:
		f.inRows = true
		return checkSize(f.size.X, f.size.Y)
	}
	return fmt.Errorf("%.40q is out of place: %s", line, headerHelp)
}

func setSide(side *int, name, value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > MaxSide {
		return fmt.Errorf("the %s is %.40q: give a whole number from 1 to %d", name, value, MaxSide)
	}
	if *side != 0 {
		return fmt.Errorf("the %s is given twice: remove one", name)
	}
	*side = n
	return nil
}

func (f *mapFile) addRow(line string) error {
	if f.rows() == f.size.Y {
		return fmt.Errorf("there are more than %d rows: remove the rest, or correct the height", f.size.Y)
	}
	for column, symbol := range line {
		switch symbol {
		case '.', 'G', 'S':
			f.costs = append(f.costs, uint8(Open))
		case '@', 'O', 'T', 'W':
			f.costs = append(f.costs, uint8(Blocked))
		default:
			return fmt.Errorf("cell %d is %q: use . G or S for open ground, and @ O T or W for obstacles", column+1, symbol)
		}
	}
	if len(line) != f.size.X {
		return fmt.Errorf("the row has %d cells, but the width is %d: make them agree", len(line), f.size.X)
	}
	return nil
}
