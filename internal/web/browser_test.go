// The browser driver takes a minute to compile, which the race run is spared.

//go:build !race

package web_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

type browser struct {
	testing.TB
	ctx       context.Context
	downloads string
}

func startBrowser(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("it needs Chromium, and a build for js/wasm")
	}
	ctx, stop := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute), chromedp.WindowSize(800, 600),
		chromedp.Flag("enable-unsafe-swiftshader", true), // WebGL with no GPU
		// A tab in the background is to be treated as a user's is.
		chromedp.Flag("disable-background-timer-throttling", false), chromedp.Flag("disable-renderer-backgrounding", false),
		chromedp.Flag("disable-backgrounding-occluded-windows", false))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := browser{t, ctx, t.TempDir()}
	b.do(chromedp.Navigate("about:blank"))
	b.send("Browser.setDownloadBehavior", params{"behavior": "allow", "downloadPath": b.downloads})
	return b
}

func (b browser) run(name string, test func(browser)) {
	b.TB.(*testing.T).Run(name, func(t *testing.T) { test(browser{t, b.ctx, b.downloads}) })
}

func (b browser) do(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, step); err != nil {
		b.Fatal(err)
	}
}

type params = map[string]any

// send calls a method of the DevTools protocol.
func (b browser) send(method string, with params) {
	b.Helper()
	b.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error { return t.Call(ctx, method, with, nil) }))
}

func eval[T any](b browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b browser) text() string {
	return eval[string](b, `document.getElementById("console")?.textContent ?? ""`)
}

func (b browser) await(what string, done func() bool) {
	b.Helper()
	for began := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			b.Fatalf("gave up waiting for %s; the page says:\n%s", what, b.text())
		}
	}
}

func (b browser) until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	b.await(condition, func() bool { return eval[bool](b, "Boolean(%s)", condition) })
}

func (b browser) shows(text string) {
	b.Helper()
	b.until(`document.getElementById("console")?.textContent.includes(%q)`, text)
}

func (b browser) click(selector string) {
	b.Helper()
	b.until(`(document.querySelector(%q).click(), true)`, selector)
}

// stop ends the program as Ctrl-C would.
func (b browser) stop() {
	b.Helper()
	b.click("#stop")
	b.shows("The program has ended.")
}

// download saves one of the program's files through the menu, and returns where it is.
func (b browser) download(name string) string {
	b.Helper()
	b.until(`([...document.querySelectorAll("#files a")].find((a) => a.textContent == %q).click(), true)`, name)
	path := filepath.Join(b.downloads, name)
	b.await("the download", func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	return path
}

// photograph saves the page under go test -artifacts, for a person to look at.
func (b browser) photograph(name string) {
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err := errors.Join(err, os.WriteFile(filepath.Join(b.ArtifactDir(), name), picture, 0o600)); err != nil {
		b.Error(err)
	}
}

func (b browser) navigate(url string) {
	b.Helper()
	b.do(chromedp.Navigate(url))
}
