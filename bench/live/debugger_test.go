//go:build !race

package live_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type prize struct{ Text string }

// contest has a large state, a late frame, and a bonus in frame 150. A cheat takes a point in frame 0.
func contest(cheat bool) bench.Program {
	return bench.Program{Name: "contest", Config: pipeline.Config{Rate: 60, Pace: pipeline.Free}, Flags: flag.NewFlagSet("", 0), Stdout: io.Discard, Build: func(p *pipeline.Pipeline) error {
		game := &struct {
			Score, Bonus int
			Notes        map[string]string
			Cells        []int32
		}{Notes: map[string]string{fixture.Markup: fixture.Markup}, Cells: make([]int32, 100_000)}
		p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
			s.State("game", game)
			prizes := stage.Write[prize](s)
			return func(f *stage.Frame) error {
				if game.Score++; f.Number == 150 {
					prizes.Emit(prize{fixture.Markup})
				} else if f.Number == 40 && !p.Replaying() {
					time.Sleep(90 * time.Millisecond)
				} else if f.Number == 0 && cheat {
					game.Cells[77_777]++
				}
				return nil
			}
		}), stage.Mutates(game))
		p.Add("award", stage.New(func(s *stage.Setup) stage.Func {
			prizes := stage.Read[prize](s)
			return func(*stage.Frame) error {
				game.Bonus += 5 * len(prizes.Events())
				return nil
			}
		}), stage.Mutates(game), stage.Stateless(), stage.After("count"))
		return nil
	}}
}

// serveDebugger runs the program's own command line, and returns the address that it prints.
func serveDebugger(t testing.TB, prog bench.Program, journal string) string {
	ctx, stop := context.WithCancel(t.Context())
	said, stderr := io.Pipe()
	ended := make(chan int)
	prog.Stderr = stderr
	go func() {
		status := prog.Parse(ctx, []string{"--replay", journal, "--debug", "0"})
		_ = stderr.Close()
		ended <- status
	}()
	t.Cleanup(func() {
		if stop(); <-ended != 0 {
			t.Error("the debugger failed")
		}
	})
	line, _ := bufio.NewReader(said).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, said) }()
	url, found := strings.CutPrefix(strings.TrimSpace(line), "debugger: ")
	if !found || !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("it printed %q", line)
	}
	return url
}

func recordContest(t testing.TB) string {
	journal := filepath.Join(t.TempDir(), "run.journal")
	if contest(false).Parse(t.Context(), []string{"--frames", "300", "--record", journal}) != 0 {
		t.Fatal("the recording failed")
	}
	return journal
}

func checkDebugger(b browser) {
	journal := recordContest(b)
	b.Navigate(serveDebugger(b, contest(false), journal) + "#200")
	const score = `#state [data-key="count:game.Score"]`
	b.Click(`#state .twist`)
	b.Click("#plot-it")
	b.Shows("#said.bad", "Click a value first")
	b.Shows(score+".changed", "201 was 200")
	b.Click("#frame-back")
	b.Shows(score, "200 was 199")
	b.Click("#step-back")
	b.Shows("#where", "after award")
	b.Until(`!document.querySelector(%q)`, score+".changed")
	b.Click("#step-back")
	b.Shows(score+".changed", "200 was 199")
	b.Do(`for (let i = 0; i < 6; i++) byId("step-back").click()`) // faster than the program answers
	b.Until(`location.hash === "#197:2"`)

	b.Click(`#state [data-key="count:game.Bonus"] .name`)
	b.Click("#who")
	b.Shows("#said", "award changed count:game.Bonus from 0 to 5 in frame 150")
	b.Shows("#events", "award read 1 × live_test.prize")
	b.Until(`location.hash === "#150:3"`)
	b.Click("#plot-it")
	b.Shows("#plot-path", "count:game.Bonus")
	b.Photograph("debugger")
	b.ClickAt(b.Locate(`(({x, y}) => [x + plot.plot.valToPos(100, "x"), y + 20])(plot.plot.over.getBoundingClientRect())`))
	b.Shows("#where", "end of frame 100")
	b.Type("#condition", "game.Score >= 250")
	b.Click("#next")
	b.Shows("#said", "from 249 to 250 in frame 249")
	b.Type("#condition", "game.Scor")
	b.Click("#next")
	b.Shows("#said.bad", `did you mean "Score"`)

	b.Type("#search", "notes")
	b.Shows("#state", "count:game.Notes")
	b.Type("#search", "game.Cells[54321]")
	b.Click(`#state [data-key="count:game.Cells[54321]"] .name`)
	b.Shows("#state .pager", "54,301 to 54,400 of 100,000")
	b.Until(`!document.querySelector("main :is(img, script)")`)

	b.Do(`Object.assign(byId("scrub"), {value: 280}).dispatchEvent(new Event("input"))`)
	b.Click("#play")
	b.Shows("#where", "end of frame 299")
	b.Shows("#play", "Play")

	b.Click("#find-late")
	b.ClickOn("#spikes button span", "^frame 40$")
	b.Shows("#timed", "Frame 40 took")
	b.Shows("#timeline", "frame 40")
	b.Shows("#where", "end of frame 40")

	b.Do(`download = (name, blob) => { window.saved = name + " " + (blob.size > 100) }`)
	b.Type("#cut-first", "100")
	b.Type("#cut-last", "120")
	b.Click("#cut")
	b.Until(`window.saved === "frames-100-120.journal true"`)
	b.Click("#find-divergence")
	b.Shows("#summary", "Every frame comes out as it was recorded")
	b.Photograph("debugger-late")

	b.Navigate(serveDebugger(b, contest(true), journal))
	b.Shows("#failure", "diverged in frame 0")
	b.Click("#find-divergence")
	b.Shows(`#sides .picked[data-key="count:game.Cells[77777]"]`, "7777701")
	b.Photograph("debugger-sides")
}

// checkCancel holds a search in frame 200, so that it lasts for as long as the test needs.
func checkCancel(b browser) {
	var holding atomic.Bool
	release := make(chan struct{})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	prog := contest(false)
	build := prog.Build
	prog.Build = func(p *pipeline.Pipeline) error {
		p.Add("hold", stage.Func(func(f *stage.Frame) error {
			if f.Number == 200 && holding.Swap(false) {
				<-release
			}
			return nil
		}), stage.Stateless())
		return build(p)
	}
	b.Navigate(serveDebugger(b, prog, recordContest(b)))
	b.Shows("#where", "end of frame 0")
	holding.Store(true)
	b.Type("#condition", "game.Score > 290\r")
	b.Await(func() error {
		if holding.Load() {
			return errors.New("the search never reached frame 200")
		}
		return nil
	})
	b.Until(`byId("progress").checkVisibility() && byId("cancel").checkVisibility()`)
	b.Photograph("debugger-search")
	b.Click("#cancel")
	b.Until(`byId("said").textContent === "Cancelled." && byId("progress").hidden && byId("cancel").hidden`)
	letGo()
	b.Click("#frame-on")
	b.Shows("#where", "end of frame 1")
	b.Shows("#said", "Cancelled.")
}

func TestTheDebuggerRefusesOtherSitesAndWritesNoFiles(t *testing.T) {
	url := serveDebugger(t, contest(false), recordContest(t))
	for _, c := range []struct {
		header, value, question string
		want                    int
	}{
		{"Accept", "*/*", "info", http.StatusOK},
		{"Origin", "http://elsewhere.example", "info", http.StatusForbidden},
		{"Content-Type", "text/plain", "info", http.StatusUnsupportedMediaType},
		{"Framerail-Token", "stale", "info", http.StatusPreconditionFailed},
		{"Accept", "*/*", " CUT 1-2 " + filepath.ToSlash(filepath.Join(t.TempDir(), "cut")), http.StatusUnprocessableEntity},
	} {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"ask", strings.NewReader(`{"question":"`+c.question+`"}`))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set(c.header, c.value)
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%+v gave %s", c, response.Status)
		}
	}
}

func TestAskPrintsJSON(t *testing.T) {
	var out bytes.Buffer
	prog := contest(false)
	prog.Stdout = &out
	status := prog.Parse(t.Context(), []string{"--replay", recordContest(t), "--ask", "who end game.Bonus"})
	if want := `{"at":{"frame":150,"step":3},"stage":"award","path":"count:game.Bonus","before":0,"after":5}` + "\n"; status != 0 || out.String() != want {
		t.Errorf("status %d, and %s", status, &out)
	}
}

func checkControls(b browser) {
	p := pipeline.New(pipeline.Config{Rate: 200})
	page := live.New(bench.NewMeter(p, bench.Options{}))
	page.Control(p)
	server, ended := httptest.NewServer(page), make(chan error, 1)
	defer server.Close()
	if err := contest(false).Build(p); err != nil {
		b.Fatal(err)
	}
	p.Pause()
	go func() { ended <- p.Run(b.Context()) }()
	b.Navigate(server.URL)
	b.Click("#program-step")
	b.Shows("#program-frames", "1 frame so far")
	b.Do(`download = async (name, blob) => { window.saved = name + (await blob.text()).slice(1, 4) }`)
	b.Click("#program-checkpoint")
	b.Until(`window.saved === "frame-1.checkpointFRC"`)
	b.Click("#program-resume")
	b.Shows("#program-said", "running")
	b.Until(`data.run.frames + data.run.warmup > 5`)
	b.Click("#program-pause")
	b.Shows("#program-said", "paused")
	b.Photograph("controls")
	var first, second pipeline.Checkpoint
	err := p.Save(&first)
	time.Sleep(50 * time.Millisecond)
	if err = errors.Join(err, p.Save(&second)); second.Frame() > first.Frame()+1 {
		b.Errorf("it ran from frame %d to %d while paused", first.Frame(), second.Frame())
	}
	p.Stop()
	if err := errors.Join(err, <-ended); err != nil {
		b.Error(err)
	}
	b.Navigate("about:blank")
}
