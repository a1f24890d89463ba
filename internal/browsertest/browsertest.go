// The driver takes a minute to compile, which the race run is spared.

//go:build !race

// Package browsertest drives Chromium for the tests of pages.
//
// Nothing here assumes a speed. A step waits for its condition, and the pointer
// is aimed only at a page that has been laid out and painted.
package browsertest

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

// patience is how long a step may take on an overloaded machine.
const patience = 2 * time.Minute

// A Browser is one tab, and the test that its failures end.
type Browser struct {
	testing.TB
	Downloads string // the directory that the browser saves to
	ctx       context.Context
}

// Params are those of a method of the DevTools protocol.
type Params = map[string]any

// Start opens a window of the given size, or skips the test if there is no Chromium.
func Start(t testing.TB, width, height int) Browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip(err)
	}
	downloads := t.TempDir() // made first, so that it is removed after the browser has ended
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(width, height),
		chromedp.Flag("enable-unsafe-swiftshader", true), // WebGL with no GPU
		chromedp.Flag("allow-pre-commit-input", true),    // or input to a page that has just loaded is dropped
		// A tab in the background is to be treated as a user's is.
		chromedp.Flag("disable-background-timer-throttling", false), chromedp.Flag("disable-renderer-backgrounding", false),
		chromedp.Flag("disable-backgrounding-occluded-windows", false))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	// The browser lives as long as the context of the first action, so that one has no deadline.
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		t.Fatal(err)
	}
	b := Browser{t, downloads, ctx}
	b.Send("Browser.setDownloadBehavior", Params{"behavior": "allow", "downloadPath": downloads})
	return b
}

// Run runs a subtest in the same tab.
func (b Browser) Run(name string, test func(Browser)) {
	b.TB.(*testing.T).Run(name, func(t *testing.T) { test(Browser{t, b.Downloads, b.ctx}) })
}

func try[T any](b Browser, step chromedp.Action[T]) (T, error) {
	ctx, stop := context.WithTimeout(b.ctx, patience)
	defer stop()
	return chromedp.Run(ctx, step)
}

func must[T any](b Browser, step chromedp.Action[T]) T {
	b.Helper()
	value, err := try(b, step)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// Send calls a method of the DevTools protocol.
func (b Browser) Send(method string, with Params) {
	b.Helper()
	must(b, chromedp.Func(func(ctx context.Context, t *chromedp.Target) error { return t.Call(ctx, method, with, nil) }))
}

// Navigate returns once the page has loaded.
func (b Browser) Navigate(url string) {
	b.Helper()
	must(b, chromedp.Navigate(url))
}

// Eval returns the value of some JavaScript, or of the promise that it gives.
func Eval[T any](b Browser, format string, args ...any) T {
	b.Helper()
	return must(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

// Do runs some JavaScript once.
func (b Browser) Do(format string, args ...any) {
	b.Helper()
	Eval[chromedp.Void](b, format, args...)
}

// Await calls check until it returns nil.
func (b Browser) Await(check func() error) {
	b.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		} else if time.Since(began) > patience {
			text, _ := try(b, chromedp.Evaluate[string](`document.body.innerText`))
			b.Fatalf("%v\nThe page says:\n%.3000s", err, text)
		}
	}
}

// Until waits for a JavaScript expression to hold. Meanwhile it may throw, and the page may load again.
func (b Browser) Until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	b.Await(func() error {
		holds, err := try(b, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return nil
		}
		return errors.Join(fmt.Errorf("it never came true that %s", condition), err)
	})
}

// Shows waits for an element to hold some text.
func (b Browser) Shows(selector, text string) {
	b.Helper()
	b.Until(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text)
}

// Click waits for an element that is enabled, and clicks it. It needs no pointer, so a change of layout cannot make it miss.
func (b Browser) Click(selector string) {
	b.Helper()
	b.ClickOn(selector, "")
}

// ClickOn is Click for the first match whose text has a match of a regular expression.
func (b Browser) ClickOn(selector, pattern string) {
	b.Helper()
	b.Until(`([...document.querySelectorAll(%q)].find((node) => !node.disabled && RegExp(%q).test(node.textContent)).click(), true)`, selector, pattern)
}

// Focus waits for an element, and gives it the keyboard.
func (b Browser) Focus(selector string) {
	b.Helper()
	b.Until(`((node) => (node.focus({preventScroll: true}), node === document.activeElement))(document.querySelector(%q))`, selector)
}

// Press sends real key events. "\r" is Enter.
func (b Browser) Press(keys string) {
	b.Helper()
	must(b, chromedp.KeyEvent(keys))
}

// Type replaces a field's text, key by key.
func (b Browser) Type(selector, keys string) {
	b.Helper()
	b.Focus(selector)
	b.Do(`document.activeElement.select()`)
	b.Press(keys)
}

// Frames waits for the page to be drawn n times.
func (b Browser) Frames(n int) {
	b.Helper()
	b.Do(`new Promise((done) => { let n = %d; (function wait() { n-- ? requestAnimationFrame(wait) : done() })() })`, n)
}

// A Point is a place in the window.
type Point [2]float64

// Locate returns the point that an expression gives as [x, y], once drawing no longer moves it. A script sees a
// change of the document at once, but what a ResizeObserver makes of that only after the next frame.
func (b Browser) Locate(format string, args ...any) Point {
	b.Helper()
	var at Point
	b.Await(func() error {
		before := Eval[Point](b, format, args...)
		b.Frames(2)
		if at = Eval[Point](b, format, args...); at != before {
			return errors.New("the page never came to rest")
		}
		return nil
	})
	return at
}

// Drag presses the mouse's button at the first point, and releases it at the last. With one point it is a click.
func (b Browser) Drag(path ...Point) {
	b.Helper()
	first, last := path[0], path[len(path)-1]
	must(b, chromedp.MouseEvent(chromedp.MouseMoved, first[0], first[1]))
	must(b, chromedp.MouseEvent(chromedp.MousePressed, first[0], first[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	for _, at := range path[1:] {
		must(b, chromedp.MouseEvent(chromedp.MouseMoved, at[0], at[1], chromedp.ButtonLeft))
	}
	must(b, chromedp.MouseEvent(chromedp.MouseReleased, last[0], last[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// ClickAt clicks with the mouse.
func (b Browser) ClickAt(at Point) {
	b.Helper()
	b.Drag(at)
}

// Photograph saves the page in both themes under go test -artifacts, for a person to look at.
func (b Browser) Photograph(name string) {
	b.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.Send("Emulation.setEmulatedMedia", Params{"features": []Params{{"name": "prefers-color-scheme", "value": theme}}})
		b.Frames(2)
		if err := os.WriteFile(filepath.Join(b.ArtifactDir(), name+"-"+theme+".png"), must(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
			b.Error(err)
		}
	}
}
