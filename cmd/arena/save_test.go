package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/stage/input"
)

func (r *rig) tap(key input.Key) {
	r.press(key)
	r.check(r.keys.Post(input.Event{Kind: input.Release, Key: key}))
}

func (r *rig) look() string { return fmt.Sprint(*r.match) }

func TestTheTitleAndThePauseHoldTheGame(t *testing.T) {
	r := rigFor(t, &arena{bots: 5, crates: 20, title: true})
	held := func(phase string) {
		t.Helper()
		r.step(2)
		before := r.look()
		if r.step(300); r.look() != before || !slices.Equal(r.menus, []Menu{{phase}}) {
			t.Fatalf("in %s the game went on, or showed %v", phase, r.menus)
		}
	}
	held(title)
	r.tap(input.KeyEnter)
	if r.step(60); r.match.Phase != countdown || r.match.InPhase > 1100*time.Millisecond || len(r.menus) > 0 {
		t.Fatalf("a second after the title it is %v into %s, with %v", r.match.InPhase, r.match.Phase, r.menus)
	}
	r.until("the race", func() bool { return r.match.Phase == racing })
	r.press(input.KeyRight)
	r.step(5)
	r.tap(input.KeyP)
	r.step(1)
	r.check(r.keys.Post(input.Event{Kind: input.Release, Key: input.KeyRight}))
	held(paused)
	r.tap(input.KeyP)
	if r.step(30); r.match.Players[0].Time > time.Second || r.match.Players[0].Velocity.X > 1 {
		t.Errorf("the pause counted, or left a key stuck: %+v", r.match.Players[0])
	}
}
