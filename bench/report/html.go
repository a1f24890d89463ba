package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/framerail/framerail/bench/internal/assets"
	"github.com/framerail/framerail/internal/text"
)

//go:embed page
var files embed.FS

// Panel is a section that a program adds to a live page.
type Panel struct {
	Title string

	// Script is the body of a JavaScript function that is called once, with the
	// panel's element as panel. It must not contain "</script" or "<!--". It can use:
	//
	//	el(tag, attributes, ...children) // makes an element; strings stay text
	//	show(node, ...children)          // sets a node's children, and keeps focus and selection
	//	onUpdate(callback)               // calls back with each new run, once a second
	//	ask(url, options)                // fetch, which a program that has restarted refuses
	//	post(url, value)                 // ask that sends JSON, and throws the text of a refusal
	Script string

	Style string // CSS
}

// WriteHTML writes one page that needs no other file and no network.
func (r *Run) WriteHTML(w io.Writer) error { return r.writePage(w, "", nil) }

// WriteLivePage is for package live. It writes the page of WriteHTML with more
// panels, which each second draws what WriteLiveData has written. The token tells
// the server whose page it is.
func (r *Run) WriteLivePage(w io.Writer, token string, panels []Panel) error {
	return r.writePage(w, token, panels)
}

// WriteLiveData is for package live. Its form may change in any version.
func (r *Run) WriteLiveData(w io.Writer) error {
	return json.NewEncoder(w).Encode(r.pageData())
}

var (
	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Parse(assets.Join(files, "page.html")))
	})
	pageStyle    = sync.OnceValue(func() string { return assets.Join(files, "uplot/uPlot.min.css", "page.css") })
	sharedScript = sync.OnceValue(func() string {
		return "/* uPlot\n" + assets.Join(files, "uplot/LICENSE") + "*/\n" + assets.Join(files, "uplot/uPlot.iife.min.js",
			"dom.js", "format.js", "zoom.js", "ask.js", // which know nothing of a run
			"charts.js", "timeline.js")
	})
	pageScript = sync.OnceValue(func() string {
		return sharedScript() + assets.Join(files, "graph.js", "summary.js", "spikes.js", "save.js", "live.js", "page.js")
	})
)

func (r *Run) writePage(w io.Writer, token string, panels []Panel) error {
	style, scripts := pageStyle(), []template.JS{template.JS(pageScript())}
	for _, panel := range panels {
		title, _ := json.Marshal(panel.Title)
		script := fmt.Sprintf("addPanel(%s, function (panel) {\n%s\n});", title, strings.ReplaceAll(panel.Script, "\r\n", "\n"))
		style, scripts = style+"\n"+panel.Style, append(scripts, template.JS(script))
	}
	return writeDocument(w, Tool{Title: r.Name, Token: token, Body: assets.Join(files, "report.html"), Style: style}, scripts, r.pageData())
}

// Tool is for package debugger: another page, with the report's style and the scripts
// that draw its charts and timelines. Its form may change in any version.
type Tool struct{ Title, Token, Body, Style, Script string }

// WriteToolPage is for package debugger. Only the Title is taken as text.
func WriteToolPage(w io.Writer, t Tool) error {
	t.Style = pageStyle() + t.Style
	return writeDocument(w, t, []template.JS{template.JS(sharedScript() + t.Script)}, nil)
}

func writeDocument(w io.Writer, t Tool, scripts []template.JS, data any) error {
	// Only these scripts may run, so a name could do no harm even if it got in as markup.
	policy := "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; script-src"
	for _, script := range scripts {
		sum := sha256.Sum256([]byte(script))
		policy += " 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return pageTemplate().Execute(w, map[string]any{
		"Title": text.Plain(t.Title), "Policy": policy, "Style": template.CSS(t.Style), "Scripts": scripts,
		"Body": template.HTML(t.Body), "Data": data, "Token": t.Token,
	})
}
