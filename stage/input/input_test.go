package input_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/proptest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func press(k input.Key) input.Event   { return input.Event{Kind: input.Press, Key: k} }
func release(k input.Key) input.Event { return input.Event{Kind: input.Release, Key: k} }

func newMapper(t interface{ Fatal(...any) }) *input.Mapper {
	m, err := input.NewMapper(
		input.Context{Name: "game", Bindings: []input.Binding{input.Bind("jump", input.KeySpace), input.Bind("jump", input.PadA), input.Bind("menu", input.KeyTab)}},
		input.Context{Name: "menu", Off: true, Bindings: []input.Binding{input.Bind("pick", input.KeySpace)}},
	)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func describe(actions []input.Action) (words []string) {
	for _, a := range actions {
		words = append(words, map[bool]string{true: "+", false: "-"}[a.Start]+a.Name)
	}
	return words
}

func TestKeyNamesRoundTrip(t *testing.T) {
	for k := input.KeyA; k <= input.KeyMeta; k++ {
		if got, err := input.ParseKey(" " + strings.ToLower(k.String()) + "\r"); got != k || err != nil {
			t.Errorf("%v parses as %v, %v", k, got, err)
		}
	}
	if got := fmt.Sprint(input.Key0, input.KeySlash, input.MouseLeft, input.PadHome, input.Key(255)); got != "0 Slash MouseLeft PadHome Key(255)" {
		t.Errorf("names are %s", got)
	}
	for _, name := range []string{"", "None", "Spaceship"} {
		if _, err := input.ParseKey(name); err == nil {
			t.Errorf("%q parses", name)
		}
	}
}

func TestATapWithinOneFrameIsSeen(t *testing.T) {
	var s input.State
	s.Update([]input.Event{press(input.KeyA), release(input.KeyA), press(input.KeyB), {Kind: input.Wheel, Delta: geom.V(0, 1)}, {Kind: input.Wheel, Delta: geom.V(0, 1)}})
	if !s.Pressed(input.KeyA) || !s.Released(input.KeyA) || s.Held(input.KeyA) || !s.Held(input.KeyB) || s.Wheel.Y != 2 {
		t.Errorf("state is %+v", s)
	}
	s.Update([]input.Event{press(input.KeyB)})
	if s.Pressed(input.KeyA) || s.Pressed(input.KeyB) || !s.Held(input.KeyB) || s.Wheel.Y != 0 {
		t.Errorf("a frame later, state is %+v", s)
	}
}

func TestPadsAreSeparateAndLetGoWhenUnplugged(t *testing.T) {
	var s input.State
	s.Update([]input.Event{
		{Kind: input.Connect, Pad: 2}, {Kind: input.Press, Pad: 2, Key: input.PadA}, {Kind: input.Tilt, Pad: 2, Axis: input.LeftY, Value: -7},
		{Kind: input.Tilt, Pad: 2, Axis: input.LeftY, Value: float32(math.NaN())}, {Kind: input.Tilt, Axis: 99}, {Kind: input.Connect, Pad: 99},
	})
	if !s.Connected(2) || !s.PadHeld(2, input.PadA) || s.PadHeld(0, input.PadA) || !s.Held(input.PadA) || s.Axis(2, input.LeftY) != -1 {
		t.Errorf("state is %+v", s)
	}
	s.Update([]input.Event{{Kind: input.Disconnect, Pad: 2}})
	if s.Connected(2) || s.Held(input.PadA) || !s.Released(input.PadA) || s.Axis(2, input.LeftY) != 0 {
		t.Errorf("unplugged, state is %+v", s)
	}
}

func TestAnActionLastsWhileAnyOfItsKeysIsHeld(t *testing.T) {
	got := describe(newMapper(t).Update([]input.Event{
		press(input.KeySpace), press(input.PadA), release(input.KeySpace), press(input.KeyTab), release(input.PadA),
	}))
	if want := []string{"+jump", "+menu", "-jump"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStartsAndEndsAlternate(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		m, running := newMapper(t), map[string]bool{}
		follow := func(actions []input.Action, err error) {
			for _, a := range actions {
				whose := fmt.Sprint(a.Name, a.Player)
				if err != nil || running[whose] == a.Start {
					t.Fatalf("%+v twice, or %v", a, err)
				}
				running[whose] = a.Start
			}
		}
		for range 40 {
			follow(m.Update([]input.Event{{
				Kind: rapid.SampledFrom([]input.Kind{input.Press, input.Release, input.Disconnect}).Draw(t, "kind"),
				Key:  rapid.SampledFrom([]input.Key{input.KeySpace, input.PadA, 0, 255}).Draw(t, "key"),
				Pad:  rapid.Uint8Range(0, 1).Draw(t, "pad"),
			}}), nil)
			s := input.Switch{Context: rapid.SampledFrom([]string{"game", "menu"}).Draw(t, "context"), On: rapid.Bool().Draw(t, "on")}
			follow(m.Switch(s))
			if !s.On && running[map[string]string{"game": "jump", "menu": "pick"}[s.Context]] {
				t.Fatal("an action runs in a context that is off")
			}
		}
	})
}

func TestMistakesAreNamed(t *testing.T) {
	_, err := input.NewMapper(input.Context{Name: "a"}, input.Context{Name: "a", Bindings: []input.Binding{input.Bind("x", 250)}})
	if err == nil || !strings.Contains(err.Error(), `named "a"`) || !strings.Contains(err.Error(), "Key(250)") {
		t.Errorf("got %v", err)
	}
	if _, err := newMapper(t).Switch(input.Switch{Context: "gmae"}); err == nil || !strings.Contains(err.Error(), `"game" "menu"`) {
		t.Errorf("got %v", err)
	}
}

func TestEventsCanBeRecorded(t *testing.T) {
	if _, err := codec.Of[input.Event](); err != nil {
		t.Error(err)
	}
}

func TestMapperAsAStage(t *testing.T) {
	p := pipeline.New(pipeline.Config{})
	defer p.Close()
	inbox := input.NewInbox(p)
	var got []string
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		actions, state, switches := stage.Read[input.Action](s), stage.Latest[input.State](s), stage.Write[input.Switch](s)
		return func(*stage.Frame) error {
			got = append(got, fmt.Sprint(describe(actions.Events()), state.Get().Held(input.KeySpace)))
			if state.Get().Pressed(input.KeyTab) {
				switches.Emit(input.Switch{Context: "game"})
				switches.Emit(input.Switch{Context: "menu", On: true})
			}
			return nil
		}
	}))
	p.Add("keys", newMapper(t))
	for _, frame := range [][]input.Event{{press(input.KeySpace), press(input.KeyTab)}, nil, {release(input.KeySpace), press(input.KeySpace)}} {
		for _, e := range frame {
			if err := inbox.Post(e); err != nil {
				t.Fatal(err)
			}
		}
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"[+jump +menu] true", "[-jump -menu] true", "[+pick] true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
