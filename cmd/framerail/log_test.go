package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type loggedShot struct {
	Target int
	Note   string
}

// loggedRun is a journal of three frames.
func loggedRun(t *testing.T) []byte {
	shots, err1 := journal.NewChannel(journal.RoleInbox, "shots", "game.Shot", reflect.TypeFor[loggedShot]())
	hits, err2 := journal.NewChannel(journal.RoleEvent, "combat\x1b[2J", "game.Hit/left", reflect.TypeFor[int]())
	state, err3 := journal.NewChannel(journal.RoleState, "health", "", reflect.TypeFor[uint64]())
	var file bytes.Buffer
	w, err := journal.NewWriter(&file, journal.Header{Rate: 128, Channels: []journal.Channel{shots, hits, state}})
	if err := errors.Join(err, err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	for i := range 3 {
		w.BeginFrame(time.Duration(i) * time.Second)
		journal.Append(w, 0, []loggedShot{{i, "a\n\"b\""}})
		_ = w.EndInputs() // Close returns any failure.
		journal.Append(w, 1, []int{i, -i})
		journal.Append(w, 2, []uint64{0xabc})
		_ = w.EndFrame()
	}
	if err := w.Close(journal.Ending{Hash: 0xfeed}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func runLog(file []byte, args string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := newLogCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(strings.Fields("- " + args))
	cmd.SetIn(bytes.NewReader(file))
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	err = cmd.Execute()
	return out.String(), errOut.String(), err
}

func TestLogFilters(t *testing.T) {
	file := loggedRun(t)
	const want = `{"frame":1,"elapsed":1.000000,"role":"inbox","source":"shots","topic":"game.Shot","event":{"Target":1,"Note":"a\n\"b\""}}` + "\n"
	if got, _, err := runLog(file, "--frames 1 --topic Shot"); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for args, lines := range map[string]int{
		"": 9, "--hashes": 12, "--frames 1-": 6, "--frames -0": 3, "--frames 7-9": 0, "--header": 1,
		"--topic left": 6, "--topic game.Hit --topic Shot": 9, "--stage shots": 3, "--stage shots --topic Hit": 0,
	} {
		if got, _, err := runLog(file, args); strings.Count(got, "\n") != lines || err != nil {
			t.Errorf("%q: got %s, %v; want %d lines", args, got, err, lines)
		}
	}
	for args, want := range map[string]string{"--topic Shoot": `it has ["game.Hit/left"`, "--stage x": `no stage or inbox "x"`, "--frames 5-2": "low to high"} {
		if _, _, err := runLog(file, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestLogSaysWhyItPrintsNothing(t *testing.T) {
	for args, want := range map[string]string{"--frames 3": "only 3 frames", "--stage health": "--hashes", "--stage shots --topic Hit": "no events match"} {
		if got, note, err := runLog(loggedRun(t), args); got != "" || !strings.Contains(note, want) || err != nil {
			t.Errorf("%q: got %q, %q, %v; want a note with %q", args, got, note, err, want)
		}
	}
}

func TestLogFindsGenericTopics(t *testing.T) {
	const topic = "remote.From[example.com/game.Shot]/left"
	for name, want := range map[string]bool{"From": true, "left": true, "remote.From[example.com/game.Shot]": true, "Shot": false} {
		if topicMatches(topic, name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}

func TestLogSummary(t *testing.T) {
	got, _, err := runLog(loggedRun(t), "--summary")
	if err != nil || !strings.Contains(got, "3 in 2.000 s") || !strings.Contains(got, "000000000000feed") || strings.Contains(got, "\x1b") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLogOfBrokenFiles(t *testing.T) {
	file := loggedRun(t)
	if got, warning, err := runLog(file[:len(file)-1], ""); strings.Count(got, "\n") != 9 || !strings.Contains(warning, "cut short") || err != nil {
		t.Errorf("cut: got %s, %q, %v", got, warning, err)
	}
	file[len(file)-1]++
	if _, _, err := runLog(file, ""); !errors.Is(err, journal.ErrDamaged) {
		t.Errorf("damaged: got %v", err)
	}
	if _, _, err := runLog([]byte("hello, world\n"), ""); !errors.Is(err, journal.ErrForeign) {
		t.Errorf("foreign: got %v", err)
	}
}

func TestLogFollowsPlansAndJumpsAndShowsCheckpoints(t *testing.T) {
	dir := t.TempDir()
	p, gold := pipeline.New(pipeline.Config{Pace: pipeline.Free}), 7
	changes := pipeline.NewInbox[pipeline.Change](p, "changes")
	pipeline.Define(p, "shop", func(g *pipeline.Group, _ int) error {
		g.Add("till", stage.New(func(s *stage.Setup) stage.Func {
			s.State("gold", &gold)
			stage.Write[loggedShot](s).Emit(loggedShot{Target: 3})
			return nil
		}))
		return nil
	})
	p.Record(filepath.Join(dir, "run"), pipeline.RecordOptions{Events: true})
	err := changes.Post(pipeline.Load("shop", 0))
	for err == nil && len(p.Stats().Stages) == 0 {
		err = p.Step()
	}
	var c pipeline.Checkpoint
	err = errors.Join(err, p.Save(&c), p.Step(), p.Restore(&c), p.Step(), p.Close(), c.WriteFile(filepath.Join(dir, "save")))
	file, readErr := os.ReadFile(filepath.Join(dir, "run"))
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	events, _, err1 := runLog(file, "--topic loggedShot")
	summary, _, err2 := runLog(file, "--summary")
	var state strings.Builder
	err3 := printCheckpoint(&state, filepath.Join(dir, "save"))
	for _, want := range []string{`"source":"shop/till"`, `"Target":3`, `"role":"jump"`, "keyframes", "loggedShot in shop", `"shop/till: gold":7`} {
		if got := events + summary + state.String(); !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s: %v", want, got, errors.Join(err1, err2, err3))
		}
	}
}
