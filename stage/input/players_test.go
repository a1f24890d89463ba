package input_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onPad(pad uint8, e input.Event) input.Event {
	e.Pad = pad
	return e
}

func tilt(axis input.Axis, value float32) input.Event {
	return input.Event{Kind: input.Tilt, Axis: axis, Value: value}
}

func twoPlayers() *input.Mapper {
	return must(input.NewMapper(input.Context{Name: "game", Bindings: []input.Binding{
		input.Bind("fire", input.KeyControl, input.PadA), input.Bind("fire", input.KeyEnter).For(1),
		input.Bind("left", input.KeyA, input.LeftStickLeft), input.Bind("right", input.KeyD, input.LeftStickRight),
		input.Bind("speed up", input.PadRightTrigger),
	}}))
}

// who gives each action as its sign, its name, its player and its pad.
func who(actions []input.Action) string {
	words := describe(actions)
	for i, a := range actions {
		if words[i] += fmt.Sprint(a.Player); a.OnPad {
			words[i] += fmt.Sprint("@", a.Pad)
		}
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, actions []input.Action, want string) {
	t.Helper()
	if got := who(actions); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASecondPadActsWhileTheFirstHoldsTheSameButton(t *testing.T) {
	expect(t, twoPlayers().Update([]input.Event{press(input.PadA), onPad(1, press(input.PadA))}), "+fire0@0 +fire1@1")
}

func TestPlayersActApart(t *testing.T) {
	m := twoPlayers()
	expect(t, m.Update([]input.Event{onPad(3, press(input.PadA)), press(input.KeyEnter), release(input.KeyEnter)}), "+fire3@3 +fire1 -fire1")
	expect(t, must(m.Assign(input.Assign{Pad: 3, Player: 1})), "-fire3@3")
	expect(t, m.Update([]input.Event{
		onPad(3, release(input.PadA)), press(input.PadA), onPad(3, press(input.PadA)), release(input.PadA), {Kind: input.Disconnect, Pad: 3},
	}), "+fire0@0 +fire1@3 -fire0@0 -fire1@3")
	must(m.Rebind(input.Rebind{Context: "game", Binding: input.Bind("fire", input.PadB).For(1)}))
	expect(t, m.Update([]input.Event{onPad(3, press(input.PadA)), press(input.KeyEnter), press(input.PadB)}), "")
	expect(t, m.Update([]input.Event{onPad(3, press(input.PadB))}), "+fire1@3")
}

func TestEitherModifierCountsAndBlurLetsGo(t *testing.T) {
	m := twoPlayers()
	expect(t, m.Update([]input.Event{press(input.KeyControlLeft), press(input.KeyControlRight), release(input.KeyControlLeft)}), "+fire0")
	if k, _ := m.State().AnyPressed(); k != input.KeyControlLeft {
		t.Errorf("%v was pressed", k)
	}
	expect(t, m.Update([]input.Event{{Kind: input.Blur}}), "-fire0")
	if _, pressed := m.State().AnyPressed(); pressed || !m.State().Blurred {
		t.Errorf("the state is %+v", m.State())
	}
}

func TestSticksAndTriggersGiveValues(t *testing.T) {
	m := twoPlayers()
	for _, step := range []struct {
		event       input.Event
		actions     string
		axis, speed float32
	}{
		{tilt(input.LeftX, 0.1), "", 0, 0}, {tilt(input.LeftX, 0.32), "", 0.2, 0}, {tilt(input.LeftX, 0.575), "+right0@0", 0.5, 0},
		{tilt(input.LeftX, 0.49), "", 0.4, 0}, {tilt(input.LeftX, -1), "+left0@0 -right0@0", -1, 0}, {press(input.KeyD), "+right0", 0, 0},
		{tilt(input.LeftX, 0), "-left0@0", 1, 0}, {press(input.PadRightTrigger), "+speed up0@0", 1, 1}, {tilt(input.RightTrigger, 0.575), "", 1, 0.5},
	} {
		expect(t, m.Update([]input.Event{step.event}), step.actions)
		now := m.Actions()
		if got := geom.V(now.Axis(0, "left", "right"), now.Value(0, "speed up")); got.Sub(geom.V(step.axis, step.speed)).Len() > 1e-6 {
			t.Errorf("after %+v, the values are %v", step.event, got)
		}
	}
	if must(m.Switch(input.Switch{Context: "game"})); m.Actions().Value(0, "speed up") != 0 || m.Actions().Held(0, "right") {
		t.Error("a context that is off has values")
	}
}

func TestTouches(t *testing.T) {
	var s input.State
	s.Update([]input.Event{
		{Kind: input.TouchStart, Pad: 9, Pos: geom.V(1, 2)}, {Kind: input.TouchMove, Pad: 9, Pos: geom.V(3, 4)},
		{Kind: input.TouchStart}, {Kind: input.TouchEnd}, {Kind: input.TouchStart, Pad: 10},
	})
	if tap := s.Touch(0); tap != (input.Touch{Pressed: true, Released: true}) {
		t.Errorf("a tap is %+v", tap)
	}
	if s.Update(nil); s.Touch(9) != (input.Touch{Pos: geom.V(3, 4), Start: geom.V(1, 2), Held: true}) || s.Touch(10).Held {
		t.Errorf("a drag is %+v", s.Touch(9))
	}
}

func TestUsualSpellings(t *testing.T) {
	for want, names := range map[input.Key]string{
		input.KeyEscape: "Esc|ESCAPE|KEY_ESCAPE", input.KeyControl: "Ctrl|control", input.KeyUp: "ArrowUp|Up Arrow|arrow-up",
		input.KeySpace: "Spacebar|Space Bar",
		input.KeyW:     "KeyW|w", input.Key1: "Digit1|Key1|1", input.KeyShiftLeft: "Left Shift|LShift|Shift_L", input.KeyEnter: "Return",
		input.KeyControlRight: "RCtrl|CtrlRight", input.KeyMeta: "Cmd|Win", input.KeyMinus: "-", input.KeyBracketLeft: "[",
		input.KeyNumpadSubtract: "Keypad -|KP_Subtract", input.KeyNumpad7: "Num 7", input.KeyNumLock: "Num Lock", input.KeyPageDown: "PgDn|Page Down",
		input.MouseRight: "RMB", input.PadUp: "D-pad Up", input.PadA: "Gamepad A", input.LeftStickUp: "left stick up", input.KeySlash: "/",
	} {
		for name := range strings.SplitSeq(names, "|") {
			if got, err := input.ParseKey(name); got != want {
				t.Errorf("%q is %v, %v; want %v", name, got, err, want)
			}
		}
	}
}

func TestBindingsAreSavedAndLoaded(t *testing.T) {
	path, changed, fresh := filepath.Join(t.TempDir(), "keys.toml"), twoPlayers(), twoPlayers()
	if _, err := input.LoadBindings(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	must(changed.Rebind(
		input.Rebind{Context: "game", Binding: input.Bind("left", input.KeyQuote, input.KeyBackslash).For(2)},
		input.Rebind{Context: "game", Binding: input.Bind("speed up")},
	))
	if err := input.SaveBindings(path, changed.Bindings()); err != nil {
		t.Fatal(err)
	}
	if must(fresh.Rebind(must(input.LoadBindings(path))...)); !reflect.DeepEqual(fresh.Bindings(), changed.Bindings()) {
		t.Errorf("loaded %v, want %v", fresh.Bindings(), changed.Bindings())
	}
}

func TestTypedBindings(t *testing.T) {
	m, typed := twoPlayers(), "\ufeff# mine\r\n[game]\r\nleft = 'Arrow Left'\r\njump = 'J'\r\n[game.Player1]\r\nfire = [1, \"esc\"]\r\n"
	_, err := m.Rebind(must(input.ReadBindings("", strings.NewReader(typed)))...)
	if err == nil || !strings.Contains(err.Error(), `"jump", which is no action`) {
		t.Errorf("got %v", err)
	}
	expect(t, m.Update([]input.Event{press(input.KeyLeft), press(input.Key1)}), "+left0 +fire1")
	for file, want := range map[string]string{
		"[game]\n\nfire = Space": "line 3", "fire = 'A'": "in no context", "[game]\nfire = ['Spcae']": `action "fire": no key is named "Spcae"`,
		"[game.player8]": "not a player's", strings.Repeat("\n", 1<<20+1): "too large",
	} {
		if _, err := input.ReadBindings("keys.toml", strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), "keys.toml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzBindings(f *testing.F) {
	f.Add("[game]\nfire = ['A', 1]\n[game.player1]\nfire = 'Esc'\n")
	f.Fuzz(func(t *testing.T, file string) {
		bindings, err := input.ReadBindings("", strings.NewReader(file))
		var saved strings.Builder
		if err != nil || input.WriteBindings(&saved, bindings) != nil {
			return
		}
		if _, err := input.ReadBindings("", strings.NewReader(saved.String())); err != nil {
			t.Errorf("%q was saved as %q: %v", file, &saved, err)
		}
	})
}

func TestTheStageTakesChangesAndDoesNotAllocate(t *testing.T) {
	p := pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	inbox := input.NewInbox(p)
	var held []bool
	p.Add("keys", twoPlayers())
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		actions, rebinds, assigns := stage.Latest[input.Actions](s), stage.Write[input.Rebind](s), stage.Write[input.Assign](s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				rebinds.Emit(input.Rebind{Context: "game", Binding: input.Bind("fire", input.PadX)})
				assigns.Emit(input.Assign{Pad: 1, Player: 2})
			}
			if f.Number < 4 {
				held = append(held, actions.Get().Held(2, "fire"))
			}
			return nil
		}
	}))
	step := func() {
		for _, e := range []input.Event{release(input.PadX), press(input.PadX)} {
			if err := errors.Join(inbox.Post(onPad(1, e)), p.Step()); err != nil {
				t.Fatal(err)
			}
		}
	}
	for range 5 {
		step()
	}
	if allocs := alloctest.PerRun(20, step); allocs != 0 || !slices.Equal(held, []bool{false, true, false, true}) {
		t.Errorf("%v allocations; held %v", allocs, held)
	}
}

func TestARestoredMapperHasItsKeysAndBindings(t *testing.T) {
	var got []string
	build := func() (*pipeline.Pipeline, func(...input.Event)) {
		p := pipeline.New(pipeline.Config{Threads: 1})
		t.Cleanup(func() { p.Close() })
		inbox := input.NewInbox(p)
		p.HashRun()
		p.Add("keys", twoPlayers())
		p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
			actions, rebinds := stage.Read[input.Action](s), stage.Write[input.Rebind](s)
			return func(f *stage.Frame) error {
				got = append(got, who(actions.Events()))
				rebinds.Emit(input.Rebind{Context: "game", Binding: input.Bind("left", input.KeyF1+input.Key(f.Number)).For(1)})
				return nil
			}
		}), stage.Stateless())
		return p, func(events ...input.Event) {
			for _, e := range events {
				if err := errors.Join(inbox.Post(e), p.Step()); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	var saved, loaded pipeline.Checkpoint
	first, play := build()
	play(press(input.KeyA), press(input.KeyF1))
	if err := errors.Join(first.Save(&saved), loaded.UnmarshalBinary(must(saved.MarshalBinary()))); err != nil {
		t.Fatal(err)
	}
	rest := []input.Event{release(input.KeyA), press(input.KeyF3), press(input.KeyEnter)}
	got = nil
	play(rest...)
	want, hash := got, first.RunHash()
	second, playSecond := build()
	for p, play := range map[*pipeline.Pipeline]func(...input.Event){first: play, second: playSecond} {
		if err := p.Restore(&loaded); err != nil {
			t.Fatal(err)
		}
		got = nil
		if play(rest...); !slices.Equal(got, want) || p.RunHash() != hash || want[0] != "-left1 -left0" {
			t.Errorf("got %q, want %q; the hashes are %x and %x", got, want, p.RunHash(), hash)
		}
	}
}

func TestAJournalReplaysWithTheBindingsThatWereLoaded(t *testing.T) {
	bindings, journal := filepath.Join(t.TempDir(), "keys.toml"), filepath.Join(t.TempDir(), "run")
	err := input.SaveBindings(bindings, []input.Rebind{{Context: "game", Binding: input.Bind("jump", input.KeyJ)}, {Context: "game", Binding: input.Bind("gone", input.KeyG)}})
	if err != nil {
		t.Fatal(err)
	}
	play := func(path string, prepare func(*pipeline.Pipeline)) (jumps int, loaded error) {
		keys := must(input.NewMapper(input.Context{Name: "game", Bindings: []input.Binding{input.Bind("jump", input.KeySpace)}}))
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 3})
		loaded = keys.Load(p, path)
		inbox := input.NewInbox(p)
		p.Add("keys", keys)
		p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
			actions := stage.Read[input.Action](s)
			return func(*stage.Frame) error { jumps += len(actions.Events()); return nil }
		}))
		prepare(p)
		if err := errors.Join(inbox.Post(input.Event{Kind: input.Press, Key: input.KeyJ}), p.Run(t.Context())); err != nil {
			t.Fatal(err)
		}
		return jumps, loaded
	}
	jumps, err := play(bindings, func(p *pipeline.Pipeline) { p.Record(journal, pipeline.RecordOptions{}) })
	if jumps != 1 || err == nil || !strings.Contains(err.Error(), `"gone"`) {
		t.Errorf("%d jumps, and loading gave %v", jumps, err)
	}
	jumps, err = play(bindings+".missing", func(p *pipeline.Pipeline) { p.Replay(journal, pipeline.ReplayOptions{}) })
	if jumps != 1 || err != nil {
		t.Errorf("%d jumps in the replay, and loading gave %v", jumps, err)
	}
}
