//go:build !race

package web_test

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/web"
	"github.com/framerail/framerail/stage/input"
)

const arena = "../../cmd/arena"

var stateLine = regexp.MustCompile(`state [0-9a-f]{16}`)

func TestTheArenaInABrowser(t *testing.T) {
	t.Parallel()
	b, native := startBrowser(t), filepath.Join(t.TempDir(), "arena")
	var building sync.WaitGroup
	defer building.Wait()
	building.Go(func() {
		if out, err := exec.CommandContext(t.Context(), "go", "build", "-tags=headless", "-ldflags=-s -w", "-o", native, arena).CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
	})
	page := serve(t, web.Program{Package: arena, Args: []string{"--bots=20", "--crates=60"}})
	building.Wait()
	b.Run("by keyboard and touch", func(b browser) { checkControls(b, page, native) })
	b.Run("against a native host", func(b browser) { checkGuest(b, page, native) })
}

func checkControls(b browser, page, native string) {
	b.Navigate(page + "?record=run.journal")
	b.Send("Emulation.setTouchEmulationEnabled", params{"enabled": true, "maxTouchPoints": 2})
	b.Until(`document.querySelector("#files a")`) // the journal, so frames have begun
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.Send("Input.dispatchKeyEvent", params{"type": kind, "code": "ArrowLeft", "key": "ArrowLeft"})
		b.Frames(8)
	}
	b.Send("Input.dispatchTouchEvent", params{"type": "touchStart", "touchPoints": []params{{"x": 200, "y": 300}}})
	b.Frames(8)
	b.Send("Input.dispatchTouchEvent", params{"type": "touchMove", "touchPoints": []params{{"x": 200, "y": 250}}})
	b.Frames(8)
	b.Photograph("arena")
	b.Send("Input.dispatchTouchEvent", params{"type": "touchEnd", "touchPoints": []params{}})
	b.Frames(8)
	if got := presses(b, replayNatively(b, native, "run.journal")); got != "input:Left thumbstick:PadUp " {
		b.Errorf("the journal has the presses %q", got)
	}
}

// replayNatively ends the page's run, checks that its journal gives the same state here, and returns where that is.
func replayNatively(b browser, native, name string) (path string) {
	interrupt(b)
	path, state := download(b, name), stateLine.FindString(printed(b))
	out, err := exec.CommandContext(b.Context(), native, "--headless", "--replay", path).CombinedOutput()
	if err != nil || state == "" || !strings.Contains(string(out), state) {
		b.Errorf("the browser ended in %q, and the replay gave %v:\n%s", state, err, out)
	}
	return path
}

// With no graphics card the page may be too slow for its keys to count, so checkNetplay tests those.
func checkGuest(b browser, page, native string) {
	hosts := filepath.Join(b.TempDir(), "host.journal")
	host := exec.CommandContext(b.Context(), native, "--headless", "--serve=:0", "--bots=9", "--crates=30", "--threads=1", "--record", hosts)
	output, err := host.StdoutPipe()
	if err := errors.Join(err, host.Start()); err != nil {
		b.Fatal(err)
	}
	invite, _ := bufio.NewReader(output).ReadString('\n')
	b.Navigate(page + "?record=guest.journal&join=" + url.QueryEscape(invite))
	// The journal begins with the host's state, and grows as frames are confirmed.
	const kilobytes = `($("menu").ontoggle(), parseInt($("files").rows[0].cells[1].textContent.replace(/\D/g, "")))`
	b.Do(`window.$ = (id) => document.getElementById(id)`)
	b.Until("(window.first = %s) > 2", kilobytes)
	b.Until("%s > first + 2", kilobytes)
	b.Photograph("guest")
	frames := readFrames(b, replayNatively(b, native, "guest.journal"), func(*journal.Reader, *journal.Frame) {})
	if err := errors.Join(host.Process.Signal(os.Interrupt), host.Wait()); err != nil {
		b.Fatal(err)
	}
	out, err := exec.CommandContext(b.Context(), native, "--headless", "--replay", hosts, "--frames", fmt.Sprint(frames)).CombinedOutput()
	if state := stateLine.Find(out); err != nil || state == nil || !strings.Contains(printed(b), string(state)) || strings.Contains(printed(b), "desync") {
		b.Errorf("up to frame %d the host's journal gave %v:\n%s\nand the page says:\n%s", frames, err, out, printed(b))
	}
}

// readFrames visits a journal's frames, and returns the number of the one after the last.
func readFrames(t testing.TB, path string, visit func(*journal.Reader, *journal.Frame)) (end uint64) {
	r, err := journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for frame, err := r.Next(); err == nil; frame, err = r.Next() {
		visit(r, frame)
		end = frame.Number + 1
	}
	return end
}

// presses lists the keys that went down in a journal, each with its inbox.
func presses(t testing.TB, path string) (list string) {
	readFrames(t, path, func(r *journal.Reader, frame *journal.Frame) {
		for _, batch := range frame.Inputs {
			events, _ := journal.Decode[input.Event](r, nil, batch) // other types give none
			for _, e := range events {
				if e.Kind == input.Press {
					list += r.Header().Channels[batch.Channel].Source + ":" + e.Key.String() + " "
				}
			}
		}
	})
	return list
}
