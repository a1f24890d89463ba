// The browser driver takes a minute to compile, which the race run is spared.

//go:build !race

package live_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/internal/browsertest"
	"github.com/framerail/framerail/internal/output"
)

type browser = browsertest.Browser

// The pages share one browser, and the inspector's tests this package, since starting
// Chromium and linking its driver are most of their time.
func TestInABrowser(t *testing.T) {
	b := browsertest.Start(t, 1320, 1600)
	b.Run("the live and saved pages", checkPages)
	b.Run("finding a cause", checkSavedPage)
	b.Run("following a program", checkLivePage)
	b.Run("pausing a program", checkControls)
	b.Run("the debugger", checkDebugger)
	b.Run("cancelling a search", checkCancel)
	b.Run("the inspector", checkInspector)
}

// A port is an address at which one program after another serves its page. Were a real port closed and
// opened again, another process could take it in between.
type port struct {
	browser
	url     string
	handler atomic.Pointer[http.HandlerFunc] // nil between two programs
}

func newPort(b browser) *port {
	p := &port{browser: b}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := p.handler.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	p.url = server.URL + "/"
	return p
}

// serve returns a function that ends the program. As with Server.Serve, that cancels the requests in progress.
func (p *port) serve(page *live.Page) (end func()) {
	ctx, cancel := context.WithCancel(p.Context())
	p.handler.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { page.ServeHTTP(w, r.WithContext(ctx)) })))
	return func() {
		p.handler.Store(nil)
		cancel()
	}
}

func checkPages(b browser) {
	p := fixture.Pipeline(0)
	defer p.Close()
	meter := bench.NewMeter(p, bench.Options{Name: fixture.Markup, Warmup: bench.NoWarmup, Spikes: 40})
	page := live.New(meter)
	page.Handle("POST /kick", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "kicked") }))
	page.AddPanel(live.Panel{Title: fixture.Markup, Script: `
		const frames = el("b", {id: "frames"});
		panel.append(frames);
		onUpdate((run) => { frames.textContent = run.frames + " frames" });
		fetch("kick", {method: "POST"}).then((r) => r.text()).then((text) => panel.append(el("i", {id: "answer"}, text)));`})
	server := httptest.NewServer(http.StripPrefix("/under", page))
	defer server.Close()

	// The live page starts with nothing, and follows the run.
	b.Navigate(server.URL + "/under/")
	b.Shows("#verdict", "No frame")
	b.Shows("#answer", "kicked")
	b.Until(`[...document.querySelectorAll(".u-over")].every((plot) => plot.offsetTop + plot.offsetHeight <= plot.parentNode.offsetHeight - 10)`) // room for the label of 0
	for range 30 {
		if err := p.Step(); err != nil {
			b.Fatal(err)
		}
	}
	b.Shows("#frames", "30 frames")
	b.Shows("#stages", fixture.Formula)
	b.Until(`!window.harmed && !document.querySelector("img")`)

	saved := filepath.Join(b.TempDir(), "report.html")
	if err := output.Write(saved, meter.Report().WriteHTML); err != nil {
		b.Fatal(err)
	}
	b.Navigate("file://" + saved)
	for _, place := range []string{"#name", "#stages", "#graph", "#inboxes", "#spike svg"} {
		b.Shows(place, fixture.Markup)
	}
	b.Shows("#spike svg", fixture.Zone)
	b.Until(`[...document.querySelectorAll("canvas")].filter((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean)).length == 2`)
	b.ClickOn("#spikes button", fmt.Sprintf("#%d$", fixture.SlowFrame))
	b.Shows("#spike .heading", fmt.Sprintf("Frame %d took", fixture.SlowFrame))
	b.Click("#spike input")
	b.Shows("#spike svg", fmt.Sprint("frame ", fixture.SlowFrame+1))
	b.Click("#stages th:nth-child(6) button")
	b.Shows("#stages th[aria-sort]", "max")
	b.Until(`!window.harmed && !document.querySelector("img") && performance.getEntriesByType("resource").length == 0`)
}

func checkInspector(b browser) {
	page, said := game(b, true)
	port := newPort(b)
	end := port.serve(page)
	otherSite := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><body><script>
			const send = (options) => fetch("%sentities/exec", {method: "POST", body: '{"Entity": "door", "Action": "Say"}', ...options});
			Promise.allSettled([send({mode: "no-cors"}), send({headers: {"Content-Type": "application/json"}})]).then(() => document.body.id = "tried");
		</script>.`, port.url)
	}))
	defer otherSite.Close()

	b.Navigate(otherSite.URL)
	b.Until(`document.body.id == "tried"`)
	b.Navigate(port.url)
	b.Shows(".inspector", "The first 200 of 302")
	b.Shows(".inspector", markup)
	b.Click("#pause") // or the page would load again when the program restarts
	b.Click("#panels a")
	b.Until(`document.querySelector("section:target .inspector")`)
	b.Type(".find input", "DOO")
	b.Shows(".inspector", "1 found")
	b.ClickOn(".names button", "^door")
	b.Type(`[data-action=Say] input`, "<b>")
	b.Click(`[data-action=Say] [type=button]`)
	b.Type(`[data-action=Say] input:nth-child(2)`, "a, b\r")
	b.Shows(".inspector", "Mouth: <b>+a, b")
	b.Type(`[data-action=Burst] input`, "many")
	b.Click(`[data-action=Burst] [type=submit]`)
	b.Shows(".inspector", `Emitter: parameter 1 is "many"`)
	b.Shows(".outcome .bad", "Burst(many) on door: failed")
	b.Photograph("inspector")
	b.Type(`[data-action=Burst] input`, " 3")
	b.Click(`[data-action=Burst] [type=submit]`)
	b.Shows(".outcome", "Burst(3) on door: ran 1 handler")
	b.Type(`[data-action=Unlock] input`, "silver\r")
	b.Shows(".outcome", "no transition matches; still locked")
	b.Click(`[data-action=Remove] [type=submit]`)
	b.Shows(".inspector", "It has been removed.")
	b.Shows(".inspector", "0 found")
	if said.Load() != 1 {
		b.Errorf("Say ran %d times, so the other site got through", said.Load())
	}

	// In a program that has restarted, the entity that is picked may be another.
	b.Type(".find input", "<") // one key, so that no question is still on its way when the program ends
	b.Shows(".inspector", "1 found")
	b.ClickOn(".names button", "img")
	b.Until(`document.querySelector("[data-action=Remove]")`)
	end()
	restarted, _ := game(b, true)
	port.serve(restarted)
	b.Click(`[data-action=Remove] [type=submit]`)
	b.Shows(".outcome .bad", "The program has restarted")
	b.Shows("#status", "restarted")
	b.Click("#pause")
	b.Until(`/of 302.*Pick an entity/.test(document.querySelector(".inspector").textContent)`)
}
