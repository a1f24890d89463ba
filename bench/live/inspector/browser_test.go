// The browser driver takes a minute to compile, which the race run is spared.

//go:build !race

package inspector_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

func TestInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	page, said := game(t, true)
	server := httptest.NewServer(page)
	defer server.Close()
	otherSite := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><body><script>
			const send = (options) => fetch("%s/entities/exec", {method: "POST", body: '{"Entity": "door", "Action": "Say"}', ...options});
			Promise.allSettled([send({mode: "no-cors"}), send({headers: {"Content-Type": "application/json"}})]).then(() => document.body.id = "tried");
		</script>.`, server.URL)
	}))
	defer otherSite.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()

	type step = chromedp.Action[chromedp.Void]
	shows := func(text string) step {
		return chromedp.Poll[chromedp.Void](fmt.Sprintf(`document.querySelector(".inspector").textContent.includes(%q)`, text),
			chromedp.WithPollingInterval(5*time.Millisecond))
	}
	click, enter := chromedp.Click[chromedp.CSS], chromedp.SendKeys[chromedp.CSS]
	do := func(steps ...step) {
		t.Helper()
		for i, step := range steps {
			if err := chromedp.Do(ctx, step); err != nil {
				t.Fatalf("step %d: %v", i+1, err)
			}
		}
	}

	do(chromedp.Navigate(otherSite.URL), chromedp.WaitReady(chromedp.CSS("#tried")))
	do(chromedp.Navigate(server.URL), shows("The first 200 of 302"), shows(markup))
	do(click("#pause")) // a redraw of the report above could move a button from under a click
	do(enter(".find input", "DOO"), shows("1 found"), click(".names button"))
	do(enter(`[data-action=Say] input`, "<b>"), click(`[data-action=Say] [type=button]`))
	do(enter(`[data-action=Say] input:nth-child(2)`, "a, b\r"), shows("Mouth: <b>+a, b"))
	do(enter(`[data-action=Burst] input`, "many"), click(`[data-action=Burst] [type=submit]`), shows(`Emitter: parameter 1 is "many"`))
	picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
	if err != nil {
		t.Fatal(err)
	}
	do(click(`[data-action=Remove] [type=submit]`), shows("It has been removed."), shows("0 found"))
	if said.Load() != 1 {
		t.Errorf("Say ran %d times, so the other site got through", said.Load())
	}
	if err := os.WriteFile(t.ArtifactDir()+"/inspector.png", picture, 0o600); err != nil {
		t.Error(err)
	}
}
