package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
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

func TestAQuickSaveLoadsInAGameOfAnySize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "quick")
	use := func(r *rig, key input.Key) {
		t.Helper()
		r.tap(key)
		for r.files = nil; len(r.files) == 0; time.Sleep(time.Millisecond) {
			r.step(1)
		}
		if r.files[0].Error != "" {
			t.Fatal(r.files[0].Error)
		}
	}
	atTheEnd := func(r *rig) string {
		r.until("the round ended", func() bool { return r.match.Phase == over })
		r.step(100)
		return fmt.Sprint(r.look(), r.heard[pop.id()] > 0)
	}
	r := rigFor(t, &arena{bots: 12, crates: 60, quickSave: path})
	r.until("the door opened", func() bool { return r.match.DoorOpen == 1 })
	for range 2 { // in the pause, and after it
		r.tap(input.KeyP)
		r.step(5)
		use(r, saveKey)
	}
	want := atTheEnd(r)
	for _, again := range []*rig{r, rigFor(t, &arena{bots: 300, quickSave: path})} {
		use(again, loadKey)
		if got := atTheEnd(again); got != want {
			t.Errorf("it ended as\n%s\nand after loading as\n%s", want, got)
		}
	}
}

// A guest has gone back to its last confirmed frame when it saves, and a host may have just been restored when a guest joins.
func TestTheStateCanBeWrittenRightAfterARestore(t *testing.T) {
	m := newParty(t, 6, 30, 1)
	defer m.Close()
	m.join(nil)
	m.run(time.Second)
	var guests, hosts pipeline.Checkpoint
	if err := errors.Join(m.guests[0].p.Save(&guests), m.host.p.Save(&hosts)); err != nil {
		t.Fatal(err)
	} else if _, err := guests.MarshalBinary(); err != nil {
		t.Error(err)
	}
	m.run(time.Second)
	if err := m.host.p.Restore(&hosts); err != nil {
		t.Fatal(err)
	}
	m.run(time.Second)
	m.host.p.Stop()
	if m.run(time.Second); m.guests[0].p.RunHash() != m.host.p.RunHash() {
		t.Errorf("the guest ended with %+v", m.guests[0].Status())
	}
}

// BenchmarkRollback times the default game's simulation, in the thick of a race.
func BenchmarkRollback(b *testing.B) {
	const frames = 8
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	art, badArt := newArt()
	_, sounds, badBank := newBank()
	scene, badScene := newScene(art, sounds)
	check(errors.Join(badArt, badBank, badScene))
	p := pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	(&arena{bots: 150, crates: 600}).addGame(p, scene)
	timed := func(total *time.Duration, do func() error) {
		began := time.Now()
		check(do())
		*total += time.Since(began)
	}
	run := func() (err error) {
		for range frames {
			err = errors.Join(err, p.Step())
		}
		return err
	}
	for range 300 / frames {
		check(run())
	}
	var (
		start, saved           pipeline.Checkpoint
		saving, first, restore time.Duration
		again                  time.Duration
	)
	check(p.Save(&start))
	for i := 0; b.Loop(); i++ {
		if i%100 == 99 {
			check(p.Restore(&start))
		}
		timed(&saving, func() error { return p.Save(&saved) })
		timed(&first, run)
		timed(&restore, func() error { return p.Restore(&saved) })
		timed(&again, run)
	}
	for unit, total := range map[string]time.Duration{"µs/save": saving, "µs/8frames": first, "µs/restore": restore} {
		b.ReportMetric(float64(total.Microseconds())/float64(b.N), unit)
	}
	b.ReportMetric(float64(restore+again)/float64(first), "rollback/8frames")
}
