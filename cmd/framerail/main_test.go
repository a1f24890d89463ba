package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/output"
)

// framerail runs a command line, and returns all that it printed on each stream.
func framerail(t *testing.T, wantStatus int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if status := execute(t.Context(), strings.Fields(line), &out, &errs); status != wantStatus {
		t.Fatalf("%s: status %d, want %d\n%s%s", line, status, wantStatus, &out, &errs)
	}
	return out.String(), errs.String()
}

func measure(t *testing.T, line string) *report.Run {
	t.Helper()
	stdout, _ := framerail(t, 0, "bench --json "+line)
	run, err := report.Read(strings.NewReader(stdout))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestEveryWorkloadRuns(t *testing.T) {
	for _, w := range allWorkloads() {
		if w.Name == "pyramid" && testing.Short() {
			continue
		}
		run := measure(t, "--frames 2 --pace free --baseline --workload "+w.Name)
		frames := 2 * uint64(max(w.Rooms, 1))
		if run.Name != w.Name || run.Frames != frames || run.Stages[0].Wall.Count == 0 || w.About == "" || run.Baseline.Frames != frames {
			t.Errorf("%s: %+v", w.Name, run)
		}
	}
}

func TestAnyWorkloadRunsAsRooms(t *testing.T) {
	if run := measure(t, "control --rooms 3 --rate 2000 --frames 20"); run.Rooms.Opened != 3 || run.Frames+run.Warmup != 60 {
		t.Errorf("%d frames in %+v", run.Frames, run.Rooms)
	}
	for line, want := range map[string]string{"bench rooms --rooms 0": "from 1 to", "bench rooms --check": "needs one pipeline"} {
		if _, stderr := framerail(t, 2, line); !strings.Contains(stderr, want) {
			t.Errorf("%s: %s", line, stderr)
		}
	}
}

func TestAReplayFindsItsWorkloadAndRate(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("control", 0o777); err != nil {
		t.Fatal(err)
	}
	recorded := measure(t, "control --rate 5000 --frames 5 --record j")
	if replayed := measure(t, "--replay j"); replayed.Name != "control" || replayed.Rate != 5000 || replayed.State != recorded.State {
		t.Errorf("replayed %s at %v Hz to the state %s, want %s", replayed.Name, replayed.Rate, replayed.State, recorded.State)
	}
	if _, stderr := framerail(t, 1, "report j"); !strings.Contains(stderr, "is a journal") {
		t.Error(stderr)
	}
}

func TestTheTableHasEveryPart(t *testing.T) {
	stdout, _ := framerail(t, 0, "bench --frames 20 --baseline")
	for _, want := range []string{"240 Hz", "p99.9", "Deadline to frame end", "start lateness", "combat", "Missed", "Allocations", "CPU", "time.Ticker and errgroup"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("the table lacks %q:\n%s", want, stdout)
		}
	}
}

func TestTheGameIsDeterministic(t *testing.T) {
	framerail(t, 0, "bench --check --frames 4")
}

func TestASavedRunGoesThroughEveryCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	source, _ := framerail(t, 0, "scenario control")
	if err := os.WriteFile("mine.toml", []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	run := measure(t, "mine.toml --frames 100 --threads 1")
	save := func(path string) {
		if err := output.Write(path, run.WriteJSON); err != nil {
			t.Fatal(err)
		}
	}
	save("old.json")
	for i := range run.Blocks {
		run.Blocks[i].P50 *= 1e6
	}
	save("new.json")
	for _, test := range []struct {
		line   string
		status int
		want   string
	}{
		{"report old.json", 0, "wrote old.html"},
		{"report old.json --dot -", 0, "digraph"},
		{"report old.json --csv old.json", 2, "the run and --csv both name"},
		{"report mine.toml", 1, "mine.toml: not a saved run"},
		{"bench mine.toml --html mine.toml", 2, "would overwrite"},
		{"compare old.json old.json", 0, "No regression"},
		{"compare new.json old.json", 0, "faster"},
		{"compare old.json new.json", 1, "1 regression"},
		{"compare old.json new.json --json", 1, `"regressions":1`},
		{"compare old.json missing.json", 2, "missing.json"},
		{"predict old.json --threads 4,16,64", 0, "a prediction, not a measurement"},
		{"predict old.json --threads 0", 2, "from 1 to"},
	} {
		if stdout, stderr := framerail(t, test.status, test.line); !strings.Contains(stdout+stderr, test.want) {
			t.Errorf("%s printed no %q:\n%s%s", test.line, test.want, stdout, stderr)
		}
	}
}

func TestSweepComparesThreadCounts(t *testing.T) {
	stdout, _ := framerail(t, 0, "bench paced --sweep --sweep-threads 1,2 --budget 1s --duration 2ms --json")
	var result struct {
		Rows []struct{ Threads, FreeRate float64 }
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || len(result.Rows) != 2 || result.Rows[1].Threads != 2 || result.Rows[1].FreeRate <= 0 {
		t.Errorf("%v: %s", err, stdout)
	}
}

func TestHelpAndMistakes(t *testing.T) {
	for _, test := range []struct {
		line   string
		status int
		want   string
	}{
		{"--version", 0, "framerail "},
		{"--help", 0, "compare"},
		{"bench --help", 0, "pyramid"},
		{"completion bash", 0, "complete "},
		{"__complete bench --workload p", 0, "particles"},
		{"bnech", 2, "bench"},
		{"bench --frmes 3", 2, `no flag --frmes (did you mean "frames"?)`},
		{"bench --workload gaem", 2, `did you mean "game"`},
		{"bench --rate 0", 2, "--pace free"},
		{"bench --budget 1ms", 2, "need --sweep"},
		{"bench --sweep --html x", 2, "--html"},
		{"bench shoter", 2, `did you mean "shooter"`},
		{"bench --duration 5", 2, "a time with its unit"},
		{"__complete bench sho", 0, "shooter"},
		{"completion csh", 2, "csh"},
		{"report x.json --html=", 2, "needs a file"},
		{"compare - -", 2, "only one"},
		{"bench missing.toml", 1, "missing.toml"},
		{"compare one.json", 2, "2 arg"},
		{"compare a b --threshold much", 2, "percentage"},
		{"scenario shoter", 2, `did you mean "shooter"`},
		{"log missing.journal", 1, "missing.journal"},
	} {
		if stdout, stderr := framerail(t, test.status, test.line); !strings.Contains(stdout+stderr, test.want) {
			t.Errorf("%s printed no %q:\n%s%s", test.line, test.want, stdout, stderr)
		}
	}
}
