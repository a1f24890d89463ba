package report_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/report"
)

const frames = 40

var measured = sync.OnceValues(func() (*report.Run, error) {
	return bench.Measure(context.Background(), fixture.Pipeline(frames), bench.Options{Name: fixture.Markup, Recent: frames, Warmup: bench.NoWarmup})
})

type writer = func(*report.Run, io.Writer) error

var writers = []writer{
	(*report.Run).WriteText, (*report.Run).WriteJSON, (*report.Run).WriteHTML, (*report.Run).WriteTrace,
	(*report.Run).WriteCSV, (*report.Run).WriteDOT, (*report.Run).WriteMermaid,
}

func render(t testing.TB, run *report.Run, write writer) string {
	t.Helper()
	var out strings.Builder
	if err := write(run, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func written(t testing.TB, write writer) string {
	t.Helper()
	run, err := measured()
	if err != nil {
		t.Fatal(err)
	}
	return render(t, run, write)
}

func TestASavedRunLosesNothing(t *testing.T) {
	saved := written(t, (*report.Run).WriteJSON)
	fromPowerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	for _, form := range []string{saved, "\ufeff" + saved, fromPowerShell, `{"later":[1],` + saved[1:]} {
		run, err := report.Read(strings.NewReader(form))
		if err != nil {
			t.Fatal(err)
		}
		for i, write := range writers {
			if render(t, run, write) != written(t, write) {
				t.Errorf("form %d differs after saving", i)
			}
		}
	}
}

// People keep baselines, so this file must be readable for ever.
func TestFormat1(t *testing.T) {
	run, err := report.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	if run.Name != "control" || run.Frames != 45 || run.Latency.P50 == 0 || len(run.Blocks) != 8 || run.Stages[0].Name != "filter" || len(run.Samples[0].Ticks) == 0 {
		t.Errorf("%+v", run)
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	const start = `{"format":"framerail-run","version":`
	for input, want := range map[string]string{
		``:                           "it is empty",
		`game · 240 Hz`:              "not a saved run",
		`{"traceEvents":[]}`:         "no format and version",
		start + `1,"frames":`:        "unexpected EOF",
		start + `2,"frames":"many"}`: "format 2",
		start + `1}` + start + `1}`:  "more follows",
		start + `1,"threads":-1}`:    "-1 threads",
		start + `1,"stages":[{"name":"a","after":[0]}]}`:    `stage "a"`,
		start + `1,"samples":[{"ticks":[{"stage":3}]}]}`:    "does not have",
		start + `1,"spikes":[{"path":[1]}]}`:                "leaves the plan",
		start + `1,"baseline":{"threads":9999},"frames":1}`: "9999 threads",
	} {
		if _, err := report.Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", input, err, want)
		}
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, report.MaxFileSize+1)); err != nil {
		t.Skip(err)
	}
	if _, err := report.ReadFile(path); err == nil || !strings.Contains(err.Error(), "larger than 1 GiB") {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"format":"framerail-run","version":1,"frames":1,"threads":1,"rate":60,"stages":[{"name":"a"},{"after":[0]}],"inboxes":[{}],` +
		`"series":[{"missed":1}],"spikes":[{"path":[0],"frame":{"end":5,"ticks":[{"stage":1,"end":3}],"spans":[{"chunks":2}]}}],"baseline":{"frames":1}}`)
	f.Fuzz(func(t *testing.T, input string) {
		if run, err := report.Read(strings.NewReader(input)); err == nil {
			for _, write := range writers {
				render(t, run, write)
			}
			if trace := render(t, run, (*report.Run).WriteTrace); !json.Valid([]byte(trace)) {
				t.Errorf("the trace is not JSON: %s", trace)
			}
		}
	})
}

func TestThePageOfAHugePlanJoinsItsShortStages(t *testing.T) {
	const stages, slow = 6000, 4000
	run, f := &report.Run{Threads: 1, Stages: make([]report.Stage, stages)}, report.Frame{}
	for i := range stages {
		tick := report.Tick{Stage: i, Start: f.End, End: f.End + 100}
		if i == slow {
			tick.End += 1e6
		}
		f.Ticks, f.End = append(f.Ticks, tick), tick.End
	}
	run.Spikes = []report.Spike{{Frame: f, Around: []report.Frame{f}}}
	var data struct{ Run report.Run }
	if err := json.Unmarshal([]byte(render(t, run, (*report.Run).WriteLiveData)), &data); err != nil {
		t.Fatal(err)
	}
	want := []report.Tick{{Stage: -slow, End: f.Ticks[slow].Start}, f.Ticks[slow], {Stage: slow + 1 - stages, Ready: f.Ticks[slow].End, Start: f.Ticks[slow].End, End: f.End}}
	if got := data.Run.Spikes[0].Around[0].Ticks; !slices.Equal(got, want) || len(run.Spikes[0].Around[0].Ticks) != stages {
		t.Errorf("the page has %+v, want %+v", got, want)
	}
}

func TestNamesStayTextInTheTerminal(t *testing.T) {
	if table := written(t, (*report.Run).WriteText); strings.Contains(table, "\x1b") || !strings.Contains(table, `\x1b[31mü" (async)`) {
		t.Error(table)
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(written(t, (*report.Run).WriteCSV))).ReadAll()
	if err != nil || len(rows) != 1+frames || rows[1+fixture.SlowFrame][5] != "1" {
		t.Fatalf("%v: %q", err, rows)
	}
	run := &report.Run{Series: []report.Point{{Frame: 7, At: 1e9, Latency: 1500, Others: 3, Missed: 2, Blame: report.Blame{Cause: report.Work, Stage: fixture.Formula}}}}
	rows, _ = csv.NewReader(strings.NewReader(render(t, run, (*report.Run).WriteCSV))).ReadAll()
	if want := []string{"7", "1.000000", "1.500", "0.000", "4", "2", "work", "'" + fixture.Formula}; !slices.Equal(rows[1], want) {
		t.Errorf("%q, want %q", rows[1], want)
	}
}

// filter runs an outside program, and skips the test if it is missing.
func filter(t *testing.T, input, program string, args ...string) []byte {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if strings.Contains(stderr.String(), "MODULE_NOT_FOUND") {
		t.Skip("run npm ci in testdata")
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return out
}

func TestGraphvizReadsThePlan(t *testing.T) {
	var graph struct {
		Objects []struct {
			Drawn []struct{ Text string } `json:"_ldraw_"`
		}
		Edges []struct{ Style string }
	}
	if err := json.Unmarshal(filter(t, written(t, (*report.Run).WriteDOT), "dot", "-Tjson"), &graph); err != nil {
		t.Fatal(err)
	}
	if len(graph.Objects) != 4 || len(graph.Edges) != 3 {
		t.Fatalf("%+v", graph)
	}
	for i, name := range []string{fixture.Markup, fixture.Formula, `\N`} {
		if !slices.ContainsFunc(graph.Objects[i].Drawn, func(op struct{ Text string }) bool { return strings.Contains(op.Text, name) }) {
			t.Errorf("node %d shows %q, want %q", i, graph.Objects[i].Drawn, name)
		}
	}
}

func TestNamesStayTextInMermaid(t *testing.T) {
	const label = `"([\pL\d .,/]|#\d+;|<br>)+"`
	valid := regexp.MustCompile(`^\tn\d(\(\[?` + label + `\]?\)| (-->|-\.->)(\|` + label + `\|)? n\d)$`)
	lines := strings.Split(strings.TrimSpace(written(t, (*report.Run).WriteMermaid)), "\n")
	if len(lines) != 1+4+3 || slices.ContainsFunc(lines[1:], func(line string) bool { return !valid.MatchString(line) }) {
		t.Error(strings.Join(lines, "\n"))
	}
}

func TestDevToolsReadsTheTrace(t *testing.T) {
	var paths []string
	if err := json.Unmarshal(filter(t, written(t, (*report.Run).WriteTrace), "node", "testdata/read-trace.mjs"), &paths); err != nil {
		t.Fatal(err)
	}
	count := func(pattern string) (n int) {
		for _, path := range paths {
			if regexp.MustCompile("^" + pattern + "$").MatchString(path) {
				n++
			}
		}
		return n
	}
	quote := regexp.QuoteMeta
	for pattern, least := range map[string]int{
		`frames/frame \d+`:                                      frames,
		`frames/frame \d+/late start`:                           1,
		`thread 0/fast paths`:                                   frames,
		`thread \d/` + quote(fixture.Formula):                   frames,
		`thread \d/` + quote(fixture.Markup+"/"+fixture.Zone):   frames,
		`thread \d/.*` + quote(fixture.Markup+" chunks"):        frames,
		quote("async " + fixture.Syntax + "/" + fixture.Syntax): frames - 2,
	} {
		if n := count(pattern); n < least {
			t.Errorf("%d slices match %s, want %d", n, pattern, least)
		}
	}
}
