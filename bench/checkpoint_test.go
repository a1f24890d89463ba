package bench_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// dice runs a program that can be saved, and returns the numbers of the frames that it showed.
func dice(t *testing.T, line string) (o outcome, shown []uint64) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	sides, failAt := flags.Int("sides", 6, ""), flags.Uint64("fail-at", 1<<60, "")
	program := bench.Program{Flags: flags, Config: pipeline.Config{Pace: pipeline.Free}, Build: func(p *pipeline.Pipeline) error {
		p.Add("dice", stage.New(func(s *stage.Setup) stage.Func {
			total, random := 0, s.Rand()
			s.State("total", &total)
			return func(f *stage.Frame) error {
				if total += random.IntN(*sides); f.Number == *failAt {
					return errors.New("it rolled off the table")
				}
				return nil
			}
		}))
		p.Add("show", stage.Func(func(f *stage.Frame) error {
			shown = append(shown, f.Number)
			return nil
		}), stage.Presentation())
		return nil
	}}
	o = parse(t, program, strings.Fields(line)...)
	return o, shown
}

func TestEveryWayOfGoingOnEndsInTheSameState(t *testing.T) {
	t.Chdir(t.TempDir())
	whole, _ := dice(t, "--frames=100 --seed=5 --sides=20 --record=whole")
	for _, c := range []struct {
		before []string
		line   string
		first  uint64
	}{
		{[]string{"--frames=30 --seed=5 --sides=20 --save=game", "--frames=40 --sides=20 --load=game --save=game"}, "--frames=100 --sides=20 --load=game --bench", 40},
		{[]string{"--replay=whole --frames=55 --save=taken"}, "--frames=100 --sides=20 --load=taken", 55},
		{[]string{"--frames=100 --sides=20 --load=game --record=loaded"}, "--replay=loaded", 40},
		{nil, "--replay=whole --from=70", 70},
		{[]string{"--frames=20 --seed=5 --sides=20 --resume=life", "--frames=60 --resume=life"}, "--frames=100 --resume=life", 60},
		{nil, "--replay=life", 0},
	} {
		for _, line := range c.before {
			if o, _ := dice(t, line); o.status != 0 {
				t.Fatalf("%s gave %+v", line, o)
			}
		}
		o, shown := dice(t, c.line)
		if whole.stdout == "" || !strings.HasSuffix(o.stdout, whole.stdout) || len(shown) != 100-int(c.first) || shown[0] != c.first {
			t.Errorf("%s gave %+v and showed %v, want %s from frame %d", c.line, o, shown, whole.stdout, c.first)
		}
	}
}

func TestAMistakeLeavesASavedGameAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	dice(t, "--frames=30 --save=game --record=journal")
	if err := os.WriteFile("note", []byte("hi"), 0o600); err != nil {
		t.Fatal(err)
	}
	files := func() (all [][]byte) {
		for _, name := range []string{"game", "journal", "note"} {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, data)
		}
		return all
	}
	before := bytes.Join(files(), nil)
	for line, want := range map[string]string{
		"--load=game --save=game --fail-at=35": "off the table",
		"--load=game --save=game --frames=10":  "is at frame 30, which is past the end",
		"--load=journal --save=game":           "--load: ",
		"--frames=5 --save=journal":            "would overwrite the journal",
		"--frames=5 --resume=game":             "journal",
		"--frames=5 --resume=note":             "journal",
		"--replay=journal --from=31":           "no frame 31",
	} {
		if o, _ := dice(t, line); o.status == 0 || !strings.Contains(o.stderr, want) || !bytes.Equal(bytes.Join(files(), nil), before) {
			t.Fatalf("%s gave %+v, want %q and no file changed", line, o, want)
		}
	}
}
