// The browser driver takes a minute to compile, which the race run is spared.

//go:build !race

package live_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/internal/output"
)

type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip(err)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute), chromedp.WindowSize(1320, 1600))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return browser{t, ctx}
}

func (b browser) do(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, step); err != nil {
		b.Fatal(err)
	}
}

func (b browser) until(format string, args ...any) {
	b.Helper()
	b.do(chromedp.Poll[chromedp.Void](fmt.Sprintf(format, args...), chromedp.WithPollingInterval(5*time.Millisecond)))
}

func (b browser) shows(selector, text string) {
	b.Helper()
	b.until(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text)
}

func (b browser) click(selector string) {
	b.Helper()
	b.until(`(document.querySelector(%q).click(), true)`, selector)
}

func TestBothPagesInABrowser(t *testing.T) {
	b, p := newBrowser(t), fixture.Pipeline(0)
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
	b.do(chromedp.Navigate(server.URL + "/under/"))
	b.shows("#verdict", "No frame")
	b.shows("#answer", "kicked")
	for range 30 {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	b.shows("#frames", "30 frames")
	b.shows("#stages", fixture.Formula)
	b.until(`!window.harmed && !document.querySelector("img")`)

	saved := filepath.Join(t.TempDir(), "report.html")
	if err := output.Write(saved, meter.Report().WriteHTML); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + saved))
	for _, place := range []string{"#name", "#stages", "#graph", "#inboxes", "#spike svg"} {
		b.shows(place, fixture.Markup)
	}
	b.shows("#spike svg", fixture.Zone)
	b.until(`[...document.querySelectorAll("canvas")].filter((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean)).length == 2`)
	b.until(`([...document.querySelectorAll("#spikes button")].find((b) => b.textContent.endsWith("#%d")).click(), true)`, fixture.SlowFrame)
	b.shows("#spike .heading", fmt.Sprintf("Frame %d took", fixture.SlowFrame))
	b.click("#spike input")
	b.shows("#spike svg", fmt.Sprint("frame ", fixture.SlowFrame+1))
	b.click("#stages th:nth-child(6) button")
	b.shows("#stages th[aria-sort]", "max")
	b.until(`!window.harmed && !document.querySelector("img") && performance.getEntriesByType("resource").length == 0`)
}
