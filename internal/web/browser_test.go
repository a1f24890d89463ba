//go:build !race

package web_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/framerail/framerail/internal/browsertest"
)

type (
	browser = browsertest.Browser
	params  = browsertest.Params
)

func startBrowser(t testing.TB) browser {
	if testing.Short() {
		t.Skip("it needs a build for js/wasm")
	}
	return browsertest.Start(t, 800, 600)
}

// printed returns what the program has written to the page's console.
func printed(b browser) string {
	return browsertest.Eval[string](b, `document.getElementById("console")?.textContent ?? ""`)
}

// interrupt ends the program as Ctrl-C would.
func interrupt(b browser) {
	b.Helper()
	b.Click("#stop")
	b.Shows("#console", "The program has ended.")
}

// download saves one of the program's files through the menu, and returns where it is.
func download(b browser, name string) string {
	b.Helper()
	b.ClickOn("#files a", "^"+regexp.QuoteMeta(name)+"$")
	path := filepath.Join(b.Downloads, name)
	b.Await(func() error {
		info, err := os.Stat(path)
		if err == nil && info.Size() == 0 {
			return errors.New("the download is empty")
		}
		return err
	})
	return path
}
