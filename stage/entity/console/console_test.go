package console_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/entity/console"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// game has a door whose Say returns its parameters, and keeps them in said.
func game(t *testing.T, said *[]string) (*pipeline.Pipeline, *console.Console) {
	w := entity.NewWorld()
	door, err := w.SpawnNamed("Big Door")
	for _, h := range []entity.Handler{
		{Action: "Say(words)", Name: "mouth", Func: func(c *entity.Call) error {
			*said = append(*said, c.Action.Params...)
			c.Return(strings.Join(c.Action.Params, "+"))
			return nil
		}},
		{Action: "Say", Name: "lock", Func: func(c *entity.Call) error { _, err := c.Int(2, 0); return err }},
		{Action: "Remove", Func: func(c *entity.Call) error { w.Remove(c.Entity); return nil }},
	} {
		if _, bad := w.Connect(door, h); err != nil || bad != nil {
			t.Fatal(err, bad)
		}
	}
	w.Spawn()
	p := pipeline.New(pipeline.Config{Pace: pipeline.OnEvent, Rate: 1000, Threads: 1})
	p.Add("entities", entity.NewStage(w))
	return p, console.New(p)
}

func TestASession(t *testing.T) {
	session := [][2]string{
		{"\ufeffentities", "#1       Big Door\n#2\n"},
		{"Entities(zz)", "no entities\n"},
		{"  # a comment", ""},
		{"SelectedExec(Say)", "error: console: no entity is selected (use Select(entity) first)\n"},
		{`Exec(big door, say, "a, b", c)`, "mouth: a, b+c\n"},
		{"Select(big dor)", `error: entity: "big dor": no such entity (did you mean "Big Door"?)` + "\n"},
		{"Select(big door)", "selected big door (#1)\n"},
		{"Actions", "Say(words)" + strings.Repeat(" ", 33) + "mouth, lock\nRemove" + strings.Repeat(" ", 37) + "handler\n"},
		{"SelectedExec(Say(x), y, z);", "mouth: x+y+z\nerror: entity: Say(x, y, z) on Big Door: lock: parameter 3 is \"z\", which is not a whole number such as 3\n"},
		{"ExecOn(server, #1, Say, s)", "mouth: s\n"},
		{"SelectedExec(Fly)", "error: console: nothing handles Fly on big door (Actions lists what it has)\n"},
		{"Exec(door)", "error: console: write it as Exec(entity, action, params...)\n"},
		{"Exce(a, b)", `error: console: "Exce" is not a command (did you mean "Exec"?); Help lists them` + "\n"},
		{strings.Repeat("x", 200_000), "error: console: the line is longer than the limit of 65536 bytes\n"},
		{"SelectedExec(Remove)", "ok, handled by 1\n"},
		{"Actions", "error: entity: #1: no such entity (it was removed, or never spawned)\n"},
		{"Quit", ""},
	}
	var in, want, out strings.Builder
	for i, step := range session {
		in.WriteString(step[0] + []string{"\r", "\r\n", "\n"}[i%3])
		want.WriteString(step[1])
	}
	var said, replayed []string
	journal := filepath.Join(t.TempDir(), "run")
	p, c := game(t, &said)
	p.Record(journal, pipeline.RecordOptions{})
	c.Serve(strings.NewReader(in.String()), &out)
	if err := p.Run(t.Context()); err != nil || out.String() != want.String() {
		t.Errorf("%v; the console wrote:\n%s", err, out.String())
	}
	if _, err := c.Do(t.Context(), "Entities"); !errors.Is(err, console.ErrEnded) {
		t.Errorf("after the end: %v", err)
	}

	p, c = game(t, &replayed)
	p.Replay(journal, pipeline.ReplayOptions{})
	if _, err := c.Do(t.Context(), "Entities"); err == nil || !strings.Contains(err.Error(), "replay") {
		t.Errorf("in a replay: %v", err)
	}
	if err := p.Run(t.Context()); err != nil || strings.Join(replayed, "|") != "a, b|c|x|y|z|s" {
		t.Errorf("replayed %q: %v", replayed, err)
	}
}

func TestAnswersHoldNoControlCodes(t *testing.T) {
	var out strings.Builder
	p, c := game(t, new([]string))
	c.Serve(strings.NewReader(`Exec(#1, Say, "\x1b[2Jgone")`+"\nHelp\nQuit"), &out)
	if err := p.Run(t.Context()); err != nil || strings.Contains(out.String(), "\x1b") || !strings.Contains(out.String(), "gone\"\nExec(") {
		t.Errorf("%v: %q", err, out.String())
	}
}

func TestAskGivesUpWithItsContext(t *testing.T) {
	p, c := game(t, new([]string))
	defer p.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Ask(ctx, entity.Request{Kind: entity.ListEntities}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
