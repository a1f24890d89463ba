package bench_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/cli"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// counter is a program whose state depends on a flag of its own and on the wall clock.
func counter() bench.Program {
	flags := flag.NewFlagSet("", flag.ExitOnError)
	step := flags.Int64("step", 1, "add `N` in each frame")
	flags.String("password", "", "not used")
	flags.String("picture", "", "not used")
	return bench.Program{Name: "counter", Outputs: []string{"picture"}, Config: pipeline.Config{Rate: 2000}, Flags: flags, Build: func(p *pipeline.Pipeline) error {
		inbox := pipeline.NewInbox[int64](p, "clock")
		p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
			in, total := stage.Read[int64](s), new(int64)
			s.Hash("total", total)
			return func(*stage.Frame) error {
				for _, n := range in.Events() {
					*total += n + *step
				}
				return inbox.Post(time.Now().UnixNano())
			}
		}))
		return nil
	}}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func parse(t *testing.T, program bench.Program, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	program.Stdout, program.Stderr = &stdout, &stderr
	return outcome{program.Parse(t.Context(), args), stdout.String(), stderr.String()}
}

func TestRecordReplayAndCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	recorded := parse(t, counter(), "--frames", "50", "--record", "run")
	if recorded.status != 0 || !regexp.MustCompile(`^state [0-9a-f]{16}\n$`).MatchString(recorded.stdout) {
		t.Fatalf("%+v", recorded)
	}
	for _, more := range []string{"--threads=1", "-threads=8", "--paced", "--check"} {
		if replayed := parse(t, counter(), "--replay", "run", more); replayed.stdout != recorded.stdout {
			t.Errorf("%s gave %+v, want %s", more, replayed, recorded.stdout)
		}
	}
	if o := parse(t, counter(), "--frames=1", "--record", "run"); o.status != 1 || !strings.Contains(o.stderr, "--overwrite") {
		t.Errorf("recording over a journal gave %+v", o)
	}
	if o := parse(t, counter(), "--replay=run", "--step=2", "--bench"); o.status != 1 || !strings.Contains(o.stderr, `"count"`) || !strings.Contains(o.stderr, "--unchecked") {
		t.Errorf("replaying changed code gave %+v", o)
	}
	o := parse(t, counter(), "--replay=run", "--step=2", "--unchecked", "--json", "--warmup=5")
	if run, err := report.Read(strings.NewReader(o.stdout)); err != nil || run.Frames != 45 || !strings.HasSuffix(o.stderr, "\nstate "+run.State+"\n") {
		t.Errorf("measuring changed code gave %v: %s", err, o.stderr)
	}
}

func TestAReplayTakesTheRecordedFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	recorded := parse(t, counter(), "--frames=5", "--record=run", "--step=7", "--password=hunter2", "--picture=p")
	for line, want := range map[string]string{
		"--password=hunter2":          "replaying with --step=7, as recorded\n",
		"--step=7":                    "warning: run was recorded with another --password, so the replay may differ\n",
		"--password=hunter2 --step=7": "",
	} {
		if o := parse(t, counter(), strings.Fields("--replay=run "+line)...); o.stdout != recorded.stdout || o.stderr != want {
			t.Errorf("%s gave %+v, want %s and %q", line, o, recorded.stdout, want)
		}
	}
	if o := parse(t, counter(), "--replay=run", "--step=2", "--unchecked"); !strings.Contains(o.stderr, "was recorded with --step=7") {
		t.Errorf("another step gave %+v", o)
	}
	if saved := fmt.Sprint(cli.JournalAt("run").Flags); strings.Contains(saved, "hunter2") || strings.Contains(saved, "picture") {
		t.Errorf("the journal holds %s", saved)
	}
	if o := parse(t, counter(), "--frames=1", "--html=run"); o.status != 2 || cli.JournalAt("run") == nil {
		t.Errorf("a page in the journal's place gave %+v", o)
	}

	named := func() bench.Program {
		program := counter()
		program.Recorded = []string{"password"}
		return program
	}
	parse(t, named(), "--frames=5", "--record=named", "--password=open", "--step=7")
	if o := parse(t, named(), "--replay=named", "--unchecked"); o.stderr != "replaying with --password=open, as recorded\n" {
		t.Errorf("with only the password recorded: %+v", o)
	}
}

// closedPipe stands for one whose reader has gone, where the first write ends the process.
type closedPipe func()

func (end closedPipe) Write(data []byte) (int, error) {
	end()
	return len(data), nil
}

func TestFilesAreWrittenBeforeStandardOutput(t *testing.T) {
	page, program := filepath.Join(t.TempDir(), "page"), counter()
	program.Stderr, program.Stdout = io.Discard, closedPipe(func() {
		if _, err := os.Stat(page); err != nil {
			t.Error(err)
		}
	})
	if status := program.Parse(t.Context(), []string{"--frames=1", "--bench", "--html", page}); status != 0 {
		t.Errorf("status %d", status)
	}
}

func TestEveryOutputIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	o := parse(t, counter(), "--frames=40", "--bench", "--html=a", "--trace=b", "--csv=c", "--spikes=d", "--profile=mutex", "--profile-dir=e")
	if o.status != 0 || !strings.Contains(o.stdout, "p99.9") {
		t.Fatalf("%+v", o)
	}
	for file, want := range map[string]string{"a": "<title>counter", "b": `"frame 39"`, "c": "\n39,", "d": `"framerail-run"`, "e/mutex.pprof": "\x1f\x8b"} {
		if content, err := os.ReadFile(file); err != nil || !bytes.Contains(content, []byte(want)) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
}

func TestWrongCommandLinesRunNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]outcome{
		"--frame 3":                      {status: 2, stderr: `no flag --frame (did you mean "frames"?)`},
		"extra":                          {status: 2, stderr: `"extra" is not a flag`},
		"--pin sometimes":                {status: 2, stderr: "auto, always, never"},
		"--threads -1":                   {status: 2, stderr: "--threads is -1"},
		"--profile heat":                 {status: 2, stderr: "allocs, block, cpu"},
		"--paced":                        {status: 2, stderr: "need --replay"},
		"--from 3":                       {status: 2, stderr: "need --replay"},
		"--replay j --from 9 --frames 5": {status: 2, stderr: "past the end"},
		"--resume j --record k":          {status: 2, stderr: "leave out --record"},
		"--replay j --load s":            {status: 2, stderr: "leave out --load"},
		"--check --save s":               {status: 2, stderr: "saves none"},
		"--load s --html s":              {status: 2, stderr: "--load and --html both name"},
		"--resume j --save j":            {status: 2, stderr: "both name"},
		"--load s":                       {status: 1, stderr: "--load: pipeline: open s"},
		"--save no/such/folder":          {status: 1, stderr: "--save: open"},
		"--save s":                       {status: 1, stderr: `--save: pipeline: the plan cannot be saved`},
		"--check --bench":                {status: 2, stderr: "--check makes several runs"},
		"--frames 5 --warmup 5":          {status: 2, stderr: "leaves none"},
		"--replay j --html ./j":          {status: 2, stderr: "--replay and --html both name"},
		"--html no/such/folder":          {status: 1, stderr: "--html: open"},
		"--live nowhere":                 {status: 1, stderr: "neither a port"},
		"--output cuont --html new":      {status: 1, stderr: `did you mean "count"`},
		"--duration 5":                   {status: 2, stderr: `--duration is "5", but must be a time with its unit`},
		"--step":                         {status: 2, stderr: "--step needs a value"},
		"--html --bench":                 {status: 2, stderr: "--html needs a file"},
		"--csv -":                        {status: 2, stderr: "--csv needs a file"},
		"--profile cpu --csv cpu.pprof":  {status: 2, stderr: "both name"},
		"--replay j --picture j":         {status: 2, stderr: "--replay and --picture both name"},
		"--picture no/such/folder":       {status: 1, stderr: "--picture: open"},
		"--completion csh":               {status: 2, stderr: "bash, zsh or fish"},
		"--version":                      {status: 0, stdout: "counter "},
		"-h":                             {status: 0, stdout: "Usage:"},
		"-frame=3":                       {status: 2, stderr: "no flag --frame "},
		"--help":                         {status: 0, stdout: "Flags:\n      --password"},
	} {
		o := parse(t, counter(), strings.Fields(line)...)
		if o.status != want.status || !strings.Contains(o.stderr, want.stderr) || !strings.Contains(o.stdout, want.stdout) || want.stdout == "" && o.stdout != "" {
			t.Errorf("%s gave %+v, want %+v", line, o, want)
		}
	}
	if left, _ := filepath.Glob("*"); left != nil {
		t.Errorf("they left %v", left)
	}
}

// A program's flags are package flag's, so they must parse as it would parse them.
func TestOwnFlagsParseAsPackageFlagDoes(t *testing.T) {
	define := func() (*flag.FlagSet, func() string) {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		var calls []string
		flags.Bool("v", false, "")
		flags.Int("n", 0, "")
		flags.String("name", "", "")
		flags.Func("add", "", func(s string) error { calls = append(calls, s); return nil })
		flags.BoolFunc("loud", "", func(s string) error { calls = append(calls, s); return nil })
		return flags, func() (seen string) {
			flags.Visit(func(f *flag.Flag) { seen += f.Name + "=" + f.Value.String() + " " })
			return fmt.Sprint(seen, calls, flags.Args(), flags.Parsed())
		}
	}
	for _, line := range []string{
		"", "-v -n 3 -name x", "--v --n=-3 -name=-x", "-n -3 -v=false", "-name -n -n 0x10", "-name -- -v",
		"-add a -loud --add=b=c -loud=no", "-v file -n 3", "-v -- -n -- x", "- -v", "-name= -v true",
	} {
		plain, want := define()
		if err := plain.Parse(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
		flags, got := define()
		parse(t, bench.Program{Flags: flags, Prepare: func(*bench.Settings) error { return io.EOF }}, strings.Fields(line)...)
		if got() != want() {
			t.Errorf("%s gave %s, want %s", line, got(), want())
		}
	}
}

func TestAFailedRunStillReports(t *testing.T) {
	program := counter()
	program.Build = func(p *pipeline.Pipeline) error {
		p.Add("fragile", once(func() { panic("oops") }))
		return nil
	}
	o := parse(t, program, "--bench", "--warmup=-1")
	if o.status != 1 || !strings.Contains(o.stdout, "fragile") || strings.Contains(o.stdout, "state ") || !strings.Contains(o.stderr, "program_test.go") {
		t.Errorf("%+v", o)
	}
}

func TestEachPanicsStackIsPrintedOnce(t *testing.T) {
	var stderr bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&stderr) // where slog's default goes
	program := counter()
	program.Stderr = &stderr
	program.Build = func(p *pipeline.Pipeline) error {
		p.Add("first", stage.Func(func(*stage.Frame) error { panic("oops") }))
		p.Add("second", stage.Func(func(*stage.Frame) error { panic("oops") }))
		p.Add("skipped", stage.Func(func(*stage.Frame) error { panic("oops") }), stage.OnFailure(stage.SkipFrame))
		return nil
	}
	if status := program.Parse(t.Context(), nil); status != 1 || strings.Count(stderr.String(), "[running") != 3 {
		t.Errorf("status %d, and not three stacks:\n%s", status, &stderr)
	}
}

func TestAnInterruptedInitLeavesTheLastReports(t *testing.T) {
	t.Chdir(t.TempDir())
	parse(t, counter(), "--frames=5", "--csv=times")
	before, _ := os.ReadFile("times")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var output bytes.Buffer
	program := counter()
	program.Stdout, program.Stderr = &output, &output
	program.Build = func(p *pipeline.Pipeline) error {
		p.Add("loader", stage.New(func(s *stage.Setup) stage.Func {
			cancel()
			<-s.Context().Done()
			return nil
		}))
		return nil
	}
	status := program.Parse(ctx, []string{"--bench", "--csv=times"})
	if after, err := os.ReadFile("times"); err != nil || !bytes.Equal(after, before) || status != 0 || output.String() != "interrupted before the first frame\n" {
		t.Errorf("status %d, %q, and the file holds %q (%v)", status, &output, after, err)
	}
}

func TestAProgramMayPrepareAndRunItself(t *testing.T) {
	program, frames := counter(), 0
	program.Prepare = func(s *bench.Settings) error {
		s.Config.Frames = uint64(len(program.Flags.Arg(0)))
		return nil
	}
	program.Run = func(_ context.Context, p *pipeline.Pipeline) error {
		for p.Step() == nil {
			frames++
		}
		return nil
	}
	if o := parse(t, program, "seven!!"); o.status != 0 || frames != 7 || !strings.HasPrefix(o.stdout, "state ") {
		t.Errorf("%d frames, and %+v", frames, o)
	}
	program = counter()
	if o := parse(t, program, "--duration=5ms", "--hash=false"); o != (outcome{}) {
		t.Errorf("a timed run without a hash gave %+v", o)
	}
}

// The live page and the spikes' file are there while the run goes on.
func TestServicesRunBesideThePipeline(t *testing.T) {
	var stderr bytes.Buffer
	spikes, program := filepath.Join(t.TempDir(), "spikes.json"), counter()
	program.Stdout, program.Stderr = new(bytes.Buffer), &stderr
	program.Build = func(p *pipeline.Pipeline) error {
		p.Add("slow", once(sleep))
		return nil
	}
	program.Live = func(page *live.Page) { page.Handle("GET /mine", http.RedirectHandler("run.json", http.StatusFound)) }
	program.Run = func(ctx context.Context, p *pipeline.Pipeline) error {
		checked := make(chan error)
		go func() {
			for _, err := report.ReadFile(spikes); errors.Is(err, os.ErrNotExist); _, err = report.ReadFile(spikes) {
				time.Sleep(time.Millisecond)
			}
			client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
			response, err := client.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(stderr.String()) + "mine")
			if err == nil {
				defer response.Body.Close()
				_, err = report.Read(response.Body)
			}
			p.Stop()
			checked <- err
		}()
		return errors.Join(p.Run(ctx), <-checked)
	}
	if status := program.Parse(t.Context(), []string{"--live=0", "--spikes", spikes, "--warmup=-1"}); status != 0 {
		t.Errorf("status %d: %s", status, &stderr)
	}
}
