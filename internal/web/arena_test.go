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
	interrupt(b)
	saved := download(b, "run.journal")
	if state := replay(b, native, saved); !strings.Contains(printed(b), state) {
		b.Errorf("the replay gave %q, and the page says:\n%s", state, printed(b))
	}
	if got := presses(b, saved); got != "input:Left thumbstick:PadUp " {
		b.Errorf("the journal has the presses %q", got)
	}
}

// replay returns the state line of a journal's replay, which checks the hashes of every frame.
func replay(t testing.TB, native string, journalAndFlags ...string) string {
	out, err := exec.CommandContext(t.Context(), native, append([]string{"--headless", "--replay"}, journalAndFlags...)...).CombinedOutput()
	state := regexp.MustCompile(`state [0-9a-f]{16}`).Find(out)
	if err != nil || state == nil {
		t.Fatalf("the replay gave %v:\n%s", err, out)
	}
	return string(state)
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
	defer func() {
		if b.Failed() {
			b.Logf("%.3000s", printed(b))
		}
	}()
	// The journal begins with the host's state, and grows as frames are confirmed.
	b.Do(`window.kilobytes = () => {
		document.getElementById("menu").ontoggle();
		const row = [...document.getElementById("files").rows].find((row) => row.cells[0].textContent === "guest.journal");
		return Number(row.cells[1].textContent.replace(/\D/g, ""));
	}`)
	b.Until("(window.first = kilobytes()) > 2")
	b.Until("kilobytes() > first + 8")
	b.Photograph("guest")
	interrupt(b)
	if err := errors.Join(host.Process.Signal(os.Interrupt), host.Wait()); err != nil {
		b.Fatal(err)
	}
	guests := download(b, "guest.journal")
	frames := readFrames(b, guests, func(*journal.Reader, *journal.Frame) {})
	if here, there := replay(b, native, guests), replay(b, native, hosts, "--frames", fmt.Sprint(frames)); here != there || strings.Contains(printed(b), "desync") {
		b.Errorf("before frame %d the guest had %q and the host %q", frames, here, there)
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
