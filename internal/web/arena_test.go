//go:build !race

package web_test

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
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

func key(b browser, kind, name string) {
	b.Send("Input.dispatchKeyEvent", params{"type": kind, "code": name, "key": name})
}

func checkControls(b browser, page, native string) {
	b.Navigate(page + "?record=run.journal")
	b.Send("Emulation.setTouchEmulationEnabled", params{"enabled": true, "maxTouchPoints": 2})
	b.Until(`document.querySelector("#files a")`) // the journal, so frames have begun
	for _, kind := range []string{"keyDown", "keyUp"} {
		key(b, kind, "ArrowLeft")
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
	path, state := download(b, name), regexp.MustCompile(`state [0-9a-f]{16}`).FindString(printed(b))
	out, err := exec.CommandContext(b.Context(), native, "--headless", "--replay", path).CombinedOutput()
	if err != nil || state == "" || !strings.Contains(string(out), state) {
		b.Errorf("the browser ended in %q, and the replay gave %v:\n%s", state, err, out)
	}
	return path
}

func checkGuest(b browser, page, native string) {
	host := exec.CommandContext(b.Context(), native, strings.Fields("--headless --serve :0 --console --bots 3 --crates 9")...)
	commands, inErr := host.StdinPipe()
	output, outErr := host.StdoutPipe()
	var log strings.Builder
	host.Stderr = &log
	if err := errors.Join(inErr, outErr, host.Start()); err != nil {
		b.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	ask := func(command string) string {
		if fmt.Fprintln(commands, command); !lines.Scan() {
			b.Fatalf("the host has ended with %v:\n%s", host.Wait(), &log)
		}
		return lines.Text()
	}
	lines.Scan()
	b.Navigate(page + "?record=guest.journal&join=" + url.QueryEscape(strings.TrimPrefix(lines.Text(), "invite ")))
	b.Until(`document.querySelector("canvas")`)
	ask("Exec(referee, SetState, Racing)")
	// The autopilot turns back from behind the start line, so only a key takes the racer over it.
	b.Await(func() error {
		key(b, "keyDown", "ArrowRight")
		x, answer := 0.0, ask("Exec(player2, GetPosition)")
		if _, _ = fmt.Sscan(regexp.MustCompile(`\d+\.?\d*,? -?\d`).FindString(strings.ReplaceAll(answer, ",", " ")), &x); x > 18 {
			return nil
		} else if x < 16 {
			ask("Exec(player2, Teleport, 16.5, 27)")
		}
		return fmt.Errorf("the guest's racer is at %q, and the page says:\n%s", answer, printed(b))
	})
	b.Photograph("guest")
	replayNatively(b, native, "guest.journal")
	fmt.Fprintln(commands, "Quit")
	for lines.Scan() {
	}
	if err := host.Wait(); err != nil || strings.Contains(log.String()+printed(b), "differ") {
		b.Errorf("the host ended with %v:\n%s\nand the page says:\n%s", err, &log, printed(b))
	}
}

// presses lists the keys that went down in a journal, each with its inbox.
func presses(t testing.TB, path string) (list string) {
	r, err := journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for frame, err := r.Next(); err == nil; frame, err = r.Next() {
		for _, batch := range frame.Inputs {
			events, _ := journal.Decode[input.Event](r, nil, batch) // other types give none
			for _, e := range events {
				if e.Kind == input.Press {
					list += r.Header().Channels[batch.Channel].Source + ":" + e.Key.String() + " "
				}
			}
		}
	}
	return list
}
