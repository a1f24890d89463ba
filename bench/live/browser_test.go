// The browser driver takes a minute to compile, which the race run is spared.

//go:build !race

package live_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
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

func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip(err)
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute), chromedp.WindowSize(1320, 1600))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func (b browser) do(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, step); err != nil {
		b.Fatal(err)
	}
}

// until asks from outside the page, which may load again meanwhile.
func (b browser) until(format string, args ...any) {
	b.Helper()
	condition := "Boolean(" + fmt.Sprintf(format, args...) + ")"
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition)); holds {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("it never came true (%v) that %s", err, condition)
		}
	}
}

func (b browser) shows(selector, text string) {
	b.Helper()
	b.until(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text)
}

func (b browser) click(selector string) {
	b.Helper()
	b.until(`(document.querySelector(%q).click(), true)`, selector)
}

func evaluate[T any](b browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// photograph saves the page in both themes under go test -artifacts, for a person to look at.
func (b browser) photograph(name string) {
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		picture, badShot := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err := errors.Join(err, badShot, os.WriteFile(filepath.Join(b.ArtifactDir(), name+"-"+theme+".png"), picture, 0o600)); err != nil {
			b.Error(err)
		}
	}
}

// The pages share one browser, and the inspector's tests this package, since starting
// Chromium and linking its driver are most of their time.
func TestInABrowser(t *testing.T) {
	ctx := startBrowser(t)
	t.Run("the live and saved pages", func(t *testing.T) { checkPages(browser{t, ctx}) })
	t.Run("finding a cause", func(t *testing.T) { checkSavedPage(browser{t, ctx}) })
	t.Run("following a program", func(t *testing.T) { checkLivePage(browser{t, ctx}) })
	t.Run("pausing a program", func(t *testing.T) { checkControls(browser{t, ctx}) })
	t.Run("the debugger", func(t *testing.T) { checkDebugger(browser{t, ctx}) })
	t.Run("the inspector", func(t *testing.T) { checkInspector(browser{t, ctx}) })
}

func checkPages(b browser) {
	t, p := b.T, fixture.Pipeline(0)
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
	b.until(`[...document.querySelectorAll(".u-over")].every((plot) => plot.offsetTop + plot.offsetHeight <= plot.parentNode.offsetHeight - 10)`) // room for the label of 0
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

func checkInspector(b browser) {
	page, said := game(b.T, true)
	server, end := b.serve(page, "0")
	otherSite := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><body><script>
			const send = (options) => fetch("%sentities/exec", {method: "POST", body: '{"Entity": "door", "Action": "Say"}', ...options});
			Promise.allSettled([send({mode: "no-cors"}), send({headers: {"Content-Type": "application/json"}})]).then(() => document.body.id = "tried");
		</script>.`, server.URL())
	}))
	defer otherSite.Close()

	click := func(selector chromedp.CSS) { b.do(chromedp.Click(selector)) }
	enter := func(selector chromedp.CSS, keys string) { b.do(chromedp.SendKeys(selector, keys)) }

	b.do(chromedp.Navigate(otherSite.URL))
	b.until(`document.body.id == "tried"`)
	b.do(chromedp.Navigate(server.URL()))
	b.shows(".inspector", "The first 200 of 302")
	b.shows(".inspector", markup)
	click("#pause") // a redraw of the report above could move a button from under a click
	click("#panels a")
	b.until(`document.querySelector("section:target .inspector")`)
	enter(".find input", "DOO")
	b.shows(".inspector", "1 found")
	click(".names button")
	enter(`[data-action=Say] input`, "<b>")
	click(`[data-action=Say] [type=button]`)
	enter(`[data-action=Say] input:nth-child(2)`, "a, b\r")
	b.shows(".inspector", "Mouth: <b>+a, b")
	enter(`[data-action=Burst] input`, "many")
	click(`[data-action=Burst] [type=submit]`)
	b.shows(".inspector", `Emitter: parameter 1 is "many"`)
	b.shows(".outcome .bad", "Burst(many) on door: failed")
	b.photograph("inspector")
	b.until(`document.querySelector("[data-action=Burst] input").value = " 3"`)
	click(`[data-action=Burst] [type=submit]`)
	b.shows(".outcome", "Burst(3) on door: ran 1 handler")
	enter(`[data-action=Unlock] input`, "silver\r")
	b.shows(".outcome", "no transition matches; still locked")
	click(`[data-action=Remove] [type=submit]`)
	b.shows(".inspector", "It has been removed.")
	b.shows(".inspector", "0 found")
	if said.Load() != 1 {
		b.Errorf("Say ran %d times, so the other site got through", said.Load())
	}

	// In a program that has restarted, the entity that is picked may be another.
	b.until(`(document.querySelector(".find input").value = "", true)`)
	enter(".find input", "img")
	b.shows(".inspector", "1 found")
	click(".names button")
	b.until(`document.querySelector("[data-action=Remove]")`)
	end()
	restarted, _ := game(b.T, true)
	b.serve(restarted, server.Addr().String())
	click(`[data-action=Remove] [type=submit]`)
	b.shows(".outcome .bad", "The program has restarted")
	b.shows("#status", "restarted")
	click("#pause")
	b.until(`/of 302.*Pick an entity/.test(document.querySelector(".inspector").textContent)`)
}
