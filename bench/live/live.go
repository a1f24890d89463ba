// Package live shows a running pipeline's report in a browser.
//
//	page := live.New(meter)
//	http.Handle("/frames/", http.StripPrefix("/frames", page))
//
// A program can add panels and routes of its own, as an entity inspector does.
//
// The page has no login, so it belongs on loopback. It refuses what another web
// site could make a visitor's browser ask of it: a request from another origin, and
// one under a host name that was pointed at this machine.
package live

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/framerail/framerail/bench/report"
)

// Source is what a Page shows. A *bench.Meter is one, and so is a *bench.Rooms.
type Source interface {
	// Report returns the run so far. Any goroutine may call it.
	Report() *report.Run
}

// Panel is a section that a program adds to the page.
type Panel = report.Panel

// Page is the live page, as an http.Handler. Its links are relative, so it works
// under any prefix that ends in a slash. Any goroutine may call its methods.
//
// It also serves the run so far as run.json, report.html, trace.json and frames.csv.
type Page struct {
	source Source
	routes *http.ServeMux
	token  string // tells this Page from one that a restarted program serves at the same address

	mu     sync.Mutex
	panels []Panel
	hosts  []string
}

// New returns a Page that shows source.
func New(source Source) *Page {
	p := newPage()
	p.source = source
	serve := func(path, mediaType string, write func(*report.Run, io.Writer) error) {
		p.routes.HandleFunc("GET /"+path, func(w http.ResponseWriter, _ *http.Request) { send(w, mediaType, source.Report(), write) })
	}
	serve("{$}", "text/html", p.writePage)
	serve("run.json", "application/json", (*report.Run).WriteJSON)
	serve("report.html", "text/html", (*report.Run).WriteHTML)
	serve("trace.json", "application/json", (*report.Run).WriteTrace)
	serve("frames.csv", "text/csv", (*report.Run).WriteCSV)
	p.routes.HandleFunc("GET /page.json", p.update)
	p.routes.HandleFunc("POST /trace.json", convertToTrace)
	return p
}

func newPage() *Page { return &Page{routes: http.NewServeMux(), token: rand.Text()} }

// NewTool is for package debugger. It returns a Page with the guards and nothing of a run, whose document write makes.
func NewTool(write func(w io.Writer, token string) error) *Page {
	p := newPage()
	p.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		send(w, "text/html", nil, func(_ *report.Run, w io.Writer) error { return write(w, p.token) })
	})
	return p
}

func send(w http.ResponseWriter, mediaType string, run *report.Run, write func(*report.Run, io.Writer) error) {
	var body bytes.Buffer
	if err := write(run, &body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	_, _ = body.WriteTo(w) // a client that has gone needs no answer
}

// convertToTrace is for a paused page, whose run the program no longer has.
func convertToTrace(w http.ResponseWriter, r *http.Request) {
	const largest = 64 << 20
	if run, err := report.Read(http.MaxBytesReader(w, r.Body, largest)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else {
		send(w, "application/json", run, (*report.Run).WriteTrace)
	}
}

func (p *Page) writePage(run *report.Run, w io.Writer) error {
	p.mu.Lock()
	panels := p.panels
	p.mu.Unlock()
	return run.WriteLivePage(w, p.token, panels)
}

// AddPanel adds a section to the page, below the report, and a link to it at the top.
func (p *Page) AddPanel(panel Panel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.panels = append(p.panels, panel)
}

// Handle adds a route, with a pattern as for http.ServeMux, such as
// "POST /entities/{id}". It is guarded as the page is. A panel's script reaches it
// by a relative URL: ask("entities/7", {method: "POST"}). A route that changes
// anything must not answer to GET.
func (p *Page) Handle(pattern string, handler http.Handler) { p.routes.Handle(pattern, handler) }

// AllowHost lets the page be asked for under a host name. IP addresses and
// localhost are always allowed.
func (p *Page) AllowHost(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts = append(p.hosts, strings.ToLower(name))
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	switch {
	case !p.knownHost(r.Host):
		http.Error(w, "The live page does not answer to this host name. Use its IP address or localhost, or allow the name with Page.AllowHost.", http.StatusForbidden)
	case fromAnotherSite(r):
		http.Error(w, "The live page does not answer requests from other sites.", http.StatusForbidden)
	case r.Header.Get(tokenHeader) != "" && r.Header.Get(tokenHeader) != p.token:
		http.Error(w, "The program has restarted since this page was opened. Reload it.", http.StatusPreconditionFailed)
	default:
		p.routes.ServeHTTP(w, r)
	}
}

// knownHost stops DNS rebinding, by which a site gives its own name our address.
func (p *Page) knownHost(hostPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.hosts, host)
}

// fromAnotherSite is stricter than http.CrossOriginProtection, which lets every GET
// through. Only a link to the page itself may come from elsewhere.
func fromAnotherSite(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return true
		}
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Method != http.MethodGet || r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document"
}
