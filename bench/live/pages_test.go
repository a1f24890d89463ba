//go:build !race

package live_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/browsertest"
	"github.com/framerail/framerail/internal/output"
)

const ms, period = time.Millisecond, 10 * time.Millisecond

var slowSave = report.Blame{Cause: report.Work, Stage: fixture.Formula}

// madeUp is a run of 64 stages on 16 threads at 100 Hz. Each kept frame is a spike, and so is frame 2000, which is not kept.
func madeUp(frames int, kept ...uint64) *report.Run {
	run := &report.Run{Name: "made up", Rate: 100, Threads: 16, Frames: uint64(frames), Elapsed: time.Duration(frames) * period, Warmup: 25, WarmupMissed: 2}
	for i := range 64 {
		s := report.Stage{Name: fmt.Sprintf("layer %d, stage %d", i/16, i%16), Kind: "sync", Wall: report.Distribution{Count: 1, P50: ms, P99: time.Duration(i+1) * ms / 8}}
		if i >= 16 {
			s.After = []int{i - 16}
		}
		run.Stages = append(run.Stages, s)
	}
	run.Stages[63].After = []int{0, 17, 34, 47}
	for i := range frames {
		run.Series = append(run.Series, report.Point{Frame: uint64(i), At: time.Duration(i) * period, Latency: 2*ms + time.Duration(i%7)*ms/10})
	}
	miss := func(number uint64, latency time.Duration) {
		p := &run.Series[number]
		p.Latency, p.Missed, p.Blame = latency, 1, slowSave
		run.Missed++
	}
	if frames > 2000 {
		miss(2000, 15*ms)
	}
	for i, number := range kept {
		spike := madeUpSpike(number, 40*ms-time.Duration(i)*ms)
		miss(number, spike.Frame.Latency())
		miss(number+1, 12*ms)
		run.Spikes = append(run.Spikes, spike)
	}
	run.Causes = []report.Tally{{Blame: slowSave, Frames: run.Missed, Worst: 40 * ms}}
	run.Curve = []report.Percentile{{Percent: 0, Latency: 2 * ms}, {Percent: 90, Latency: 3 * ms}, {Percent: 99.9, Latency: 40 * ms}}
	return run
}

// madeUpSpike starts 3 ms late, of which the system took 1, and has zones within a zone.
func madeUpSpike(number uint64, latency time.Duration) report.Spike {
	due := time.Duration(number) * period
	start, each := due+3*ms, (latency-3*ms)/4
	f := report.Frame{Number: number, Missed: true, Due: due, Start: start, Resumed: start, Gathered: start, Posted: start, Barrier: due + latency, End: due + latency}
	for i := range 64 {
		at := start + time.Duration(i/16)*each
		f.Ticks = append(f.Ticks, report.Tick{Stage: i, Thread: i % 16, Ready: at, Start: at, End: at + each*time.Duration(8+i%3)/10})
	}
	f.Spans = []report.Span{
		{Start: start, End: start + each/3, Zone: "sort"}, {Start: start + each/3, End: start + each*3/4, Zone: "pack"}, {Start: start, End: start + each*3/4, Zone: "outer"},
	}
	return report.Spike{Blame: slowSave, Frame: f, Path: []int{15, 31, 47, 63}, Parts: []report.Part{
		{Cause: report.Work, Time: latency - 3*ms}, {Cause: report.WakeUp, Time: 2 * ms}, {Cause: report.Preemption, Time: ms},
	}}
}

// program is a Source that the test changes.
type program struct {
	sync.Mutex
	run *report.Run
}

func (p *program) Report() *report.Run {
	p.Lock()
	defer p.Unlock()
	return p.run
}

func (p *program) set(run *report.Run) {
	p.Lock()
	defer p.Unlock()
	p.run = run
}

func open(b browser, run *report.Run) {
	path := filepath.Join(b.TempDir(), "report.html")
	if err := output.Write(path, run.WriteHTML); err != nil {
		b.Fatal(err)
	}
	b.Navigate("file://" + path)
}

// clickFrame clicks a few pixels from a frame's point on the chart.
func clickFrame(b browser, number int) {
	b.ClickAt(b.Locate(`{
		const [x, y] = seriesChart.position(data.run.series[%d]), box = seriesChart.plot.over.getBoundingClientRect();
		[box.left + x + 4, box.top + y + 3]
	}`, number))
}

// drag starts within an element, and ends so far to the right and below.
func drag(b browser, selector string, right, below float64) {
	at := b.Locate(`{ const box = document.querySelector(%q).getBoundingClientRect(); [box.left + 200, box.top + 60] }`, selector)
	b.Drag(at, browsertest.Point{at[0] + right/2, at[1]}, browsertest.Point{at[0] + right, at[1] + below})
}

// save clicks a link, and returns the file that the page makes for it.
func save(b browser, name string) string {
	b.Do(`window.saved = null, download = async (_, blob) => { window.saved = await blob.text() }`)
	b.Click(fmt.Sprintf("[href=%q]", name))
	b.Until(`window.saved`)
	return browsertest.Eval[string](b, `window.saved`)
}

func checkSavedPage(b browser) {
	run := madeUp(3000, 500, 1500)
	run.Baseline = &report.Run{Name: "time.Ticker", Curve: []report.Percentile{{Latency: 4 * ms}, {Latency: 9 * ms}, {Latency: 30 * ms}}}
	open(b, run)
	b.Shows("#verdict", "2 of 25 frames missed it")
	b.Shows("#curve-note", "time.Ticker")

	// Every spike opens a timeline, or says why not.
	clickFrame(b, 1500)
	b.Shows("#spike .heading", "Frame 1500 took")
	b.Until(`seriesChart.chosen.number == 1500`)
	b.Shows("#series .readout", "frame 1500 · 39.0 ms")
	clickFrame(b, 501)
	b.Shows("#spike .excuse", "still behind after frame 500")
	clickFrame(b, 2000)
	b.Shows("#spike .excuse", "Frame 2000 took 15.0 ms")
	b.Shows("#spike .excuse", "no timeline")
	b.Shows("#spike .heading", "Frame 1500 took")

	// The legend and the timeline agree, and every stage and zone has a label that no other covers.
	b.Shows("#spike .legend", "late wake-up 2.00 ms")
	b.Shows("#timeline", "late wake-up · 2.00 ms")
	b.Shows("#timeline", "OS preemption · 1.00 ms")
	for _, picture := range []string{"#timeline", "#graph"} {
		b.Until(`(() => {
			const labels = [...document.querySelectorAll("%s text")], boxes = labels.map((label) => label.getBoundingClientRect());
			const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
			const names = data.run.stages.map((s) => s.name).concat(%[1]q == "#timeline" ? ["outer", "sort", "pack"] : []);
			return names.every((name) => labels.some((label) => label.textContent.split(" · ")[0] == name)) &&
				boxes.every((a, i) => a.right < innerWidth && boxes.slice(0, i).every((b) => !overlap(a, b)));
		})()`, picture)
	}
	const dependencies = "layer 0, stage 0 · layer 1, stage 1 · layer 2, stage 2 · layer 2, stage 15"
	b.Shows("#stages", dependencies)
	b.Focus(`.node[data-key="63"]`)
	b.Press("\r")
	b.Shows("#links", "waits for "+dependencies)
	b.Until(`document.querySelectorAll(".edge.lit").length == 4`)

	// A drag may end anywhere, and there is a way back.
	for _, picture := range []string{"#timeline", "#series"} {
		drag(b, picture, 150, 500)
		b.Until(`!document.querySelector("%s .unzoom").hidden && !document.querySelector(".band:not([hidden])")`, picture)
	}
	b.Until(`Math.abs((seriesChart.zoom.range[1] - seriesChart.zoom.range[0]) / 2999e7 * seriesChart.plot.over.clientWidth - 150) < 2`)
	b.Photograph("report")
	b.Click("#timeline .unzoom")
	b.Shows("#timeline", "late wake-up")
	b.Click("#series .unzoom")
	b.Until(`seriesChart.plot.scales.x.max == 2999e7`)
	b.Press("+")
	b.Until(`seriesChart.plot.scales.x.max == 2999e7 * 3/4`)

	b.Until(`(byId("stages").scrollTop = 300) && byId("stages").scrollTop == 300`)
	b.Click("#stages th:nth-child(4) button")
	b.Until(`byId("stages").scrollTop == 0`)

	run = madeUp(1)
	run.Causes, run.Failure = nil, "stage \"x\" failed in frame 29: "+fixture.Markup
	open(b, run)
	b.Shows("#verdict.late", "The run failed."+run.Failure)
	b.Until(`seriesChart.plot.scales.x.max == 1e7`)
	b.Photograph("failed")
}

func checkLivePage(b browser) {
	source := &program{run: madeUp(3000, 500, 1500)}
	port := newPort(b)
	end := port.serve(live.New(source))
	b.Navigate(port.url)

	// What the reader has picked, zoomed, focused and selected outlasts updates, even once the program has let go of it.
	b.Focus(`#spikes [data-key="1500"]`)
	b.Press("\r")
	b.Do(`spikeView.timeline.zoom.set([0, 5e6]), seriesChart.zoom.set([1e9, 1.1e9]), getSelection().selectAllChildren(byId("verdict"))`)
	selected := browsertest.Eval[string](b, `getSelection().toString()`)
	later := madeUp(4000, 3500, 500)
	for i := range 2000 { // as the program merges its series
		later.Series[i] = slices.MaxFunc(later.Series[2*i:2*i+2], func(a, b report.Point) int { return int(a.Latency - b.Latency) })
		later.Series[i].Others = 1
	}
	later.Series = later.Series[:2000]
	source.set(later)
	b.Shows("#footer", "4,000 frames")
	b.Shows("#spike .heading", "Frame 1500 took")
	b.Until(`document.activeElement.dataset.key == 1500 && spikeView.timeline.zoom.range[1] == 5e6 && getSelection().toString() == %q`, selected)
	b.Until(`seriesChart.plot.scales.x.max == 1.1e9 && data.run.series[105].frame == 105 && framesIn(data.run.series) == 4000`)

	// A paused page saves the run on screen, as the program would have.
	source.set(madeUp(100, 50))
	b.Navigate(port.url)
	b.Do(`Follower.silence = 1e8`) // a slow machine is not to pass for a silent program
	b.Click("#pause")
	paused := source.Report()
	source.set(madeUp(200, 150))
	saved, err := report.Read(strings.NewReader(save(b, "run.json")))
	if err != nil || !reflect.DeepEqual(saved, paused) {
		b.Errorf("the JSON is not the paused run: %v", err)
	}
	for name, write := range map[string]func(*strings.Builder) error{
		"frames.csv": func(w *strings.Builder) error { return paused.WriteCSV(w) },
		"trace.json": func(w *strings.Builder) error { return paused.WriteTrace(w) },
	} {
		if want := new(strings.Builder); write(want) != nil || save(b, name) != want.String() {
			b.Errorf("%s is not the paused run's", name)
		}
	}
	b.Click("#pause")
	b.Shows("#footer", "200 frames")

	b.Do(`Follower.silence = 1`) // less than the program waits before it answers
	b.Shows("#status.bad", "does not answer")
	b.Do(`Follower.silence = 1e8`)
	source.set(madeUp(250, 150))
	b.Shows("#footer", "250 frames") // so no question with the short alarm is open

	// The page learns how the run ended, and can still save it.
	failed := madeUp(300, 150)
	failed.Failure = fixture.Markup
	source.set(failed)
	end()
	b.Until(`/has failed|does not answer/.test(byId("status").textContent)`) // the latter if the end fell between two requests
	b.Photograph("ended")
	footer, path := browsertest.Eval[string](b, `byId("footer").textContent`), filepath.Join(b.TempDir(), "saved.html")
	if err := os.WriteFile(path, []byte(save(b, "report.html")), 0o600); err != nil {
		b.Fatal(err)
	}

	next := madeUp(50, 10)
	next.Name = "another program"
	port.serve(live.New(&program{run: next}))
	b.Until(`document.title.includes("another program") && byId("spike").textContent.includes("Frame 10 took")`)

	b.Navigate("file://" + path)
	b.Shows("#footer", footer)
	b.Shows("#spike .heading", "Frame 150 took")
	b.Until(`byId("live").hidden && !window.harmed && document.querySelectorAll("canvas").length == 2`)
}
