//go:build !race

package web_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/internal/browsertest"
	"github.com/framerail/framerail/internal/web"
)

var probe = web.Program{Package: "./testdata/probe", Files: []string{"testdata/probe/assets/"}}

const markup = `</script><img src=x onerror="harmed=1">`

// serve returns the address of a program's page.
func serve(t testing.TB, program web.Program) string {
	ctx, stop := context.WithCancel(t.Context())
	address, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- program.Serve(ctx, "0", func(url string) { address <- url }) }()
	select {
	case err := <-ended:
		t.Fatal(err)
	case url := <-address:
		t.Cleanup(func() {
			if stop(); <-ended != nil {
				t.Error("the server did not end cleanly")
			}
		})
		return url
	}
	stop()
	return ""
}

// The cases share one browser, since starting it is much of their time.
func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	page := serve(t, probe)
	b.Run("files", func(b browser) { checkFiles(b, page) })
	b.Run("every pace yields", func(b browser) { checkPaces(b, page) })
	b.Run("other names are refused", func(b browser) { checkHosts(b, page) })
	b.Run("the published folder", checkPublished)
	b.Run("sound starts at the first click", checkSound)
	b.Run("a match against a native host", checkNetplay)
	b.Run("a hidden tab", func(b browser) { checkHiddenTab(b, page) }) // last, since the tab stays hidden
}

func checkFiles(b browser, page string) {
	b.Navigate(page + "?frames=3&say=" + url.QueryEscape(markup))
	b.Shows("#console", "The program has ended.")
	want := markup + "\n" + `asset "level one" of 1; last "", missing true` + "\n" + `wrote "ab3\x00", taken true` + "\nstate "
	if got := printed(b); !strings.Contains(got, want) || browsertest.Eval[bool](b, `"harmed" in window`) {
		b.Errorf("the page says:\n%s\nwant:\n%s", got, want)
	}
	b.Photograph("console")

	b.Navigate(page + "?frames=3&html=report.html")
	b.Shows("#console", `last "0ab3\x00"`)
	b.Shows("#console", "The program has ended.")
	if report, _ := os.ReadFile(download(b, "report.html")); !strings.Contains(string(report), "<title>probe") {
		b.Errorf("the report holds %.80q", report)
	}

	// Two more file systems on one database stand for two tabs.
	b.Do(`(async () => {
		const [one, other] = (window.tabs = [new Files(), new Files()]);
		await Promise.all(tabs.map((files) => files.load("tabs")));
		one.put("/old", new Uint8Array(1), true);
		await one.save();
		one.put("/slot", new Uint8Array(3), true);
		one.remove("/old");
		await one.save();
	})()`)
	b.Until(`tabs[1].list().join() === "/slot,0,0,0"`)

	b.Navigate(page + "?frame=3")
	b.Shows("#console", `did you mean "frames"?`)
	b.Shows("#console", "exit status 2")
}

// A pace that did not yield would freeze the page, and with it the Stop button.
func checkPaces(b browser, page string) {
	for _, pace := range []string{"timed", "free", "spaced"} {
		b.Navigate(page + "?pace=" + pace)
		b.Until("window.frame > 10")
		interrupt(b)
	}
}

func checkHiddenTab(b browser, page string) {
	b.Navigate(page)
	b.Until("window.frame > 10")
	b.Do(`(document.onfreeze = () => (window.left = frame)), (document.onresume = () => (window.back = performance.now()))`)
	b.Send("Page.setWebLifecycleState", params{"state": "frozen"})
	time.Sleep(2 * time.Second)
	b.Send("Page.setWebLifecycleState", params{"state": "active"})
	b.Until("frame > left + 3")
	// Load can only lower this. Catching up on all that was missed would make it 200.
	if ahead := browsertest.Eval[float64](b, "frame - left - (performance.now() - back) / 10"); ahead > 50 {
		b.Errorf("the pipeline ran %.0f frames more than were due", ahead)
	}
	interrupt(b)
}

func checkHosts(t testing.TB, page string) {
	for host, want := range map[string]int{"localhost:1": http.StatusOK, "game.example": http.StatusMisdirectedRequest} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, page+"framerail.js", nil)
		request.Host, request.RequestURI = host, ""
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s got status %d, want %d", host, response.StatusCode, want)
		}
	}
}

func checkPublished(b browser) {
	program, dir := probe, b.TempDir()
	program.Args = []string{"--frames=3", "--say", markup}
	site, err := program.Build(b.Context())
	if err == nil {
		err = site.Write(filepath.Join(dir, "game"))
	}
	if err != nil {
		b.Fatal(err)
	}
	if err := web.CheckFolder(filepath.Join(dir, "game")); err != nil {
		b.Error(err)
	}
	host := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer host.Close()
	b.Navigate(host.URL + "/game/?from=elsewhere")
	b.Shows("#console", markup+"\n"+`asset "level one"`)
	b.Shows("#console", "The program has ended.")

	if err := os.Remove(filepath.Join(dir, "game", "files", "testdata", "probe", "assets", "a #1.txt")); err != nil {
		b.Fatal(err)
	}
	b.Send("Network.clearBrowserCache", nil)
	b.Navigate(host.URL + "/game/")
	b.Shows("#console", "%231.txt: 404")
}

func TestMistakesAreExplained(t *testing.T) {
	for want, program := range map[string]web.Program{
		"is not one main package":         {Package: "../suggest"},
		"directory not found":             {Package: "./nowhere"},
		"is not below the current folder": {Package: probe.Package, Files: []string{"../cli"}},
		"missing: no such file":           {Package: probe.Package, Files: []string{"missing"}},
	} {
		if _, err := program.Build(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", program, err, want)
		}
	}
	if err := probe.Serve(t.Context(), "nowhere", nil); err == nil || !strings.Contains(err.Error(), "neither a port") {
		t.Errorf("a wrong address gave %v", err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "index.html"), []byte("<h1>Mine</h1>"), 0o600); err != nil {
		t.Fatal(err)
	}
	if web.CheckFolder(dir) == nil {
		t.Error("another page would be replaced")
	}
}
