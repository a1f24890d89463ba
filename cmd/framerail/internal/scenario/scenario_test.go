package scenario

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/pipeline"
)

func shapeOf(t *testing.T, source string) (stages []stageShape) {
	t.Helper()
	top, err := parse("x", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	for _, st := range readShape(top).stages {
		st.from = nil
		stages = append(stages, *st)
	}
	if err := top.doc.err(); err != nil {
		t.Fatal(err)
	}
	return stages
}

func TestSpellingsReadTheSame(t *testing.T) {
	const plain = "[[stage]]\nname = \"a\"\ncost = \"50us\"\nchunks = 60\nmode = \"main\"\nuses = [\"w\"]\n"
	want := shapeOf(t, plain)
	if want[0].cost != 50*time.Microsecond || want[0].chunks != 60 {
		t.Fatalf("%+v", want)
	}
	for _, change := range [][2]string{
		{"\n", "\r\n"}, {"60", "60.0"}, {"60", "6e1"}, {"60", `"60"`}, {"us\"", "µs\""}, {"us\"", "μs\""}, {"us\"", " us\""}, {"50us", "0.05ms"}, {"us\"", "US\""},
		{"main", "Main"}, {`["w"]`, `"w"`}, {`"`, `'`}, {"[[stage]]", "[stage]"}, {"\n", " # note\n\n\t"},
	} {
		if got := shapeOf(t, strings.ReplaceAll(plain, change[0], change[1])); !reflect.DeepEqual(got, want) {
			t.Errorf("with %q: %+v", change[1], got)
		}
	}
	for _, start := range []string{"rate = 128\n", "\ufeffrate = 128.0\r\n"} {
		if w, err := Read("dir/mine.toml", strings.NewReader(start+plain)); err != nil || w.Config.Rate != 128 || w.Name != "mine" {
			t.Errorf("%q gave %v, %+v", start, err, w)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const a, b = "[[stage]]\nname = 'a'\n", "[[stage]]\nname = 'b'\n"
	for source, want := range map[string]string{
		"":                               `1: there is no stage`,
		"\nrat = 60\n" + a:               `2: a scenario has no key "rat" (did you mean "rate"?)`,
		"\n[[stages]]\nname = 'a'":       `2: a scenario has no key "stages" (did you mean "stage"?)`,
		"rate = 0\n" + a:                 `1: rate is 0, but must be a number from 0.001`,
		"rate = nan\n" + a:               `1: rate is NaN`,
		"pace = 'fast'\n" + a:            `1: pace is "fast", but must be one of "timed", "free"`,
		"pace = 'onevent'\n" + a:         `1: pace is "onevent", but there is no [[inbox]]`,
		"output = 'z'\n" + a:             `1: output names "z", which is not a stage`,
		a + b + "cots = '1ms'":           `5: a stage has no key "cots" (did you mean "cost"?)`,
		a + "rate = 60":                  `3: a stage has no key "rate"; it belongs at the top`,
		a + "cost = 50":                  `3: cost is 50, but must be a time with its unit`,
		a + "cost = '-1ms'":              `3: cost is "-1ms"`,
		a + "cost = 50us":                `text needs plain quotes, as in cost = "50us"`,
		a + "cost = '1ms'\ncost = '2ms'": `4: `,
		a + "every = 1.5":                `3: every is 1.5, but must be a whole number`,
		a + "copies = 20000\n" + b + "copies = 20000":            `6: this makes more than`,
		a + "copies = 3000\n" + b + "copies = 3000\nafter = 'a'": `7: every copy waits`,
		a + "cost = '11s'":            `up to 10s`,
		a + "emits = 1048577":         `from 0 to 1048576`,
		a + a:                         `4: the name "a" is already in use`,
		a + "[[stage]]\ncost = '1ms'": `3: this needs a name`,
		a + b + "after = ['aa']":      `5: after names "aa", which is not a stage`,
		a + "after = ['b']\n" + b + "after = ['a']":            `6: "b" cannot run after "a"`,
		a + "mode = 'async'\n" + b + "after = 'a'":             `6: "a" is async`,
		a + b + "reads = ['a']":                                `5: reads names "a", which emits nothing`,
		a + "backlog = 'drop'":                                 `3: backlog needs mode = "async"`,
		a + "[[inbox]]\nname = 'in'":                           `3: the inbox needs a rate`,
		"stage = [\n{name = 'a'},\n{name = 'b', cost = 1},\n]": `3: cost is 1`,
		strings.Repeat("#\n", maxFileSize):                     "larger than 1 MiB",
	} {
		if _, err := Read("x.toml", strings.NewReader(source)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "x.toml:") {
			t.Errorf("%.80q gave %v, want %s", source, err, want)
		}
	}
}

func TestTheShapeIsBuilt(t *testing.T) {
	w, err := Read("x", strings.NewReader(`
		rate = 1000
		frames = 12
		inbox = [{name = "in", rate = 1e5}]
		stage = [
			{name = "fast", mode = "inline", handles = "in"},
			{name = "twin", copies = 2, mutates = "world", emits = 3, cost = "100us", chunks = 4, spike = "3ms", spike_every = 6},
			{name = "last", after = "twin", reads = "twin", event_cost = "100us", every = 2, allocates = 12800},
		]`))
	if err != nil {
		t.Fatal(err)
	}
	p := pipeline.New(w.Config)
	if err := w.Build(p); err != nil {
		t.Fatal(err)
	}
	run, err := bench.Measure(t.Context(), p, bench.Options{Warmup: 2})
	if err != nil {
		t.Fatal(err)
	}
	fast, twin, last := run.Stages[0], run.Stages[2], run.Stages[3]
	if fast.Kind != "inline" || twin.Name != "twin 2" || !reflect.DeepEqual(twin.After, []int{1}) || !reflect.DeepEqual(last.After, []int{2}) {
		t.Errorf("the plan is %+v", run.Stages)
	}
	// Only lower bounds hold on a loaded machine, and loosely, since the calibration may have been slowed.
	if twin.Summed.Count != 10 || twin.Wall.Max < time.Millisecond/2 || last.Wall.Count != 5 || last.Wall.P50 < 200*time.Microsecond || run.Process.Allocations < 500 {
		t.Errorf("twin %+v, last %+v, %d allocations", twin.Wall, last.Wall, run.Process.Allocations)
	}
}

func TestTheBaselineKeepsTheOrderAndDoesTheWork(t *testing.T) {
	w, err := Read("x", strings.NewReader(`
		pace = "free"
		frames = 8
		stage = [
			{name = "last", after = "twin", reads = "twin", event_cost = "100us", every = 2},
			{name = "twin", copies = 2, mutates = "world", emits = 3},
			{name = "fast", mode = "inline"},
			{name = "slow", mode = "async", backlog = "conserve", limit = 1, allocates = 12800},
		]`))
	if err != nil {
		t.Fatal(err)
	}
	tasks, err := w.Baseline(t.Context(), w.Config)
	if err != nil {
		t.Fatal(err)
	}
	for name, before := range map[string]string{"twin 1": "fast", "twin 2": "twin 1", "last": "twin 2"} {
		if !slices.ContainsFunc(tasks, func(task workload.Task) bool { return task.Name == name && slices.Contains(task.After, before) }) {
			t.Errorf("%s does not wait for %s in %+v", name, before, tasks)
		}
	}
	run, err := w.MeasureBaseline(t.Context(), bench.Settings{Config: w.Config}, 2)
	if err != nil || run.Frames != 8 || run.FrameTime.Sum < time.Millisecond || run.Process.Allocations < 400 {
		t.Errorf("%v: %+v", err, run)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range Shipped() {
		source, _ := Source(name)
		f.Add(string(source))
	}
	f.Fuzz(func(t *testing.T, source string) {
		w, err := Read("x", strings.NewReader(source))
		if err == nil {
			err = w.Build(pipeline.New(w.Config))
		}
		if err != nil && !strings.HasPrefix(err.Error(), "x:") {
			t.Errorf("the error names no place: %v", err)
		}
	})
}
