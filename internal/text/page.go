package text

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	pretty "github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// Style is an SGR code.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// IsTerminal reports whether w is a terminal that understands escape codes.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return false
	}
	return runtime.GOOS != "windows" || pretty.ANSICodesSupported
}

// Page gathers lines and tables, in colour if they are for a terminal.
type Page struct {
	out    io.Writer
	colour bool
	text   strings.Builder
}

// NewPage returns a Page that Flush writes to w.
func NewPage(w io.Writer) *Page {
	return &Page{out: w, colour: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// In returns s in a style.
func (p *Page) In(style Style, s string) string {
	if !p.colour || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[0m"
}

// Line adds a line.
func (p *Page) Line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

// Table adds a table with a rule between its groups of rows. Columns are set to
// the right, but for the first and those whose heading is in left.
func (p *Page) Table(headings []string, groups [][][]string, left ...string) {
	t := table.NewWriter()
	style := table.StyleRounded
	style.Format.Header = pretty.FormatDefault // in capitals, µs would read as MS
	style.Options.SeparateColumns = false
	t.SetStyle(style)
	var head table.Row
	var columns []table.ColumnConfig
	for i, heading := range headings {
		align := pretty.AlignRight
		if i == 0 || slices.Contains(left, heading) {
			align = pretty.AlignLeft
		}
		head = append(head, p.In(Bold, heading))
		columns = append(columns, table.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align})
	}
	t.AppendHeader(head)
	t.SetColumnConfigs(columns)
	for _, group := range groups {
		for _, cells := range group {
			row := make(table.Row, len(cells))
			for i, cell := range cells {
				row[i] = cell
			}
			t.AppendRow(row)
		}
		t.AppendSeparator()
	}
	p.Line("%s", t.Render())
}

// Flush writes the page.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.out, p.text.String())
	p.text.Reset()
	return err
}
