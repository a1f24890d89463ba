package main

import (
	"fmt"
	"image"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// rig steps the whole program in this process, without painting it.
type rig struct {
	t        *testing.T
	p        *pipeline.Pipeline
	keys     *pipeline.Inbox[input.Event]
	requests *pipeline.Inbox[entity.Request]
	match    *Match
	heard    map[audio.Sound]int
	menus    []Menu
	files    []pipeline.FileDone
}

// Write fails the test on anything logged, such as an action or a script that failed.
func (r *rig) Write(line []byte) (int, error) {
	r.t.Errorf("logged: %s", line)
	return len(line), nil
}

func newRig(t *testing.T, bots, crates int) *rig {
	return rigFor(t, &arena{bots: bots, crates: crates})
}

func rigFor(t *testing.T, a *arena) *rig {
	a.headless = true
	r := &rig{t: t, heard: map[audio.Sound]int{}}
	r.p = pipeline.New(pipeline.Config{Threads: 1, Logger: slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	r.keys, r.requests = pipeline.NewInbox[input.Event](r.p, "keys"), pipeline.NewInbox[entity.Request](r.p, "requests")
	r.check(a.build(r.p))
	r.p.Add("probe", stage.New(func(s *stage.Setup) stage.Func {
		matches, plays := stage.Latest[Match](s), stage.Read[audio.Play](s)
		menus, files := stage.Read[Menu](s), stage.Read[pipeline.FileDone](s)
		return func(*stage.Frame) error {
			r.match, r.menus, r.files = matches.Get(), slices.Clone(menus.Events()), append(r.files, files.Events()...)
			for _, play := range plays.Events() {
				r.heard[play.Sound]++
			}
			return nil
		}
	}), stage.After("game"), stage.Presentation())
	t.Cleanup(func() { r.check(r.p.Close()) })
	r.step(1)
	r.check(r.p.Disable("view"))
	r.check(r.p.Disable("minimap"))
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) step(frames int) {
	for range frames {
		r.check(r.p.Step())
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for frames := 0; !holds(); frames++ {
		if r.step(1); frames > 60*60 {
			r.t.Fatalf("a minute passed before %s", what)
		}
	}
}

func (r *rig) exec(name, action string) {
	r.check(r.requests.Post(entity.Request{Name: name, Action: entity.MustParse(action)}))
	r.step(2)
}

// press also runs the frame that reads the key.
func (r *rig) press(key input.Key) {
	r.check(r.keys.Post(input.Event{Kind: input.Press, Key: key}))
	r.step(1)
}

func TestARound(t *testing.T) {
	r := newRig(t, 12, 60)
	start, crates := r.match.Players[0].At.Pos, slices.Clone(r.match.Crates)
	r.until("the door opened", func() bool {
		if open, lit := r.match.DoorOpen > 0, !slices.Contains(r.match.Lit[:], false); open != lit {
			t.Fatalf("with beacons %v, the door is %v open", r.match.Lit, r.match.DoorOpen)
		}
		return r.match.DoorOpen == 1
	})
	r.until("the round ended", func() bool { return r.match.Phase == over })
	if hero := r.match.Players[0]; !hero.Home || slices.Contains(hero.Has[:], false) {
		t.Errorf("the autopilot did not finish: %+v", hero)
	}
	r.until("the next round", func() bool { return r.match.Round == 2 })
	for s, want := range map[sound]int{knock: 10, pop: 20, chime: beacons, unlock: 1, horn: 1, beep: 3} {
		if r.heard[s.id()] < want {
			t.Errorf("%s sounded %d times, and should have at least %d", recipes[s].name, r.heard[s.id()], want)
		}
	}
	m := r.match
	if m.Phase != countdown || m.DoorOpen != 0 || m.Lit != [beacons]bool{} || m.Players[0].At.Pos != start || m.Players[0].Has != m.Lit {
		t.Errorf("the next round starts in %s, with beacons %v, the door at %v and the player as %+v", m.Phase, m.Lit, m.DoorOpen, m.Players[0])
	}
	for i, crate := range m.Crates {
		if crate.Pos.Sub(crates[i].Pos).Len() > 0.2 {
			t.Errorf("crate %d was at %v, and is put back at %v", i, crates[i].Pos, crate.Pos)
		}
	}
}

func TestAKeyActsInTheFrameThatReadsIt(t *testing.T) {
	r := newRig(t, 0, 0)
	r.exec("referee", "SetState(Racing)")
	r.press(input.KeyRight) // the autopilot lets go
	r.check(r.keys.Post(input.Event{Kind: input.Release, Key: input.KeyRight}))
	r.step(60)
	before := r.match.Players[0].At.Pos
	if r.press(input.KeyRight); r.match.Players[0].At.Pos.X < before.X+0.005 {
		t.Errorf("the craft went from %v to %v", before, r.match.Players[0].At.Pos)
	}
}

func TestTheDoorAndTheGoalCannotBeSkipped(t *testing.T) {
	r := newRig(t, 0, 0)
	door, goal := r.match.Course.box("D"), r.match.Course.box("G").Center()
	r.press(input.KeyRight)
	r.step(30)
	if moved := r.match.Players[0].At.Pos.X - r.match.Course.box("s").Min.X; moved > 2 {
		t.Errorf("the player went %v m during the countdown", moved)
	}
	r.exec("referee", "SetState(Racing)")
	r.exec("player", "Teleport(68, 27)")
	r.step(60)
	if at := r.match.Players[0].At.Pos; at.X > door.Min.X {
		t.Fatalf("the player got to %v through a locked door", at)
	}
	for range beacons {
		r.exec("door", "Unlock")
	}
	r.until("the player passed the goal", func() bool { return r.match.Players[0].At.Pos.X > goal.X })
	if r.match.Players[0].Home {
		t.Error("the player finished with no beacons")
	}
}

func TestABlastThrowsBotsBackAndMustRecharge(t *testing.T) {
	r := newRig(t, 250, 0)
	r.exec("referee", "SetState(Racing)")
	r.press(input.KeySpace)
	r.step(1)
	if !slices.ContainsFunc(r.match.Bots, func(bot Craft) bool { return bot.Velocity.Len() > 8 }) {
		t.Error("no bot was thrown")
	}
	r.exec("player", "Blast")
	if r.step(2); r.heard[boom.id()] != 1 {
		t.Errorf("there were %d blasts", r.heard[boom.id()])
	}
}

func TestEveryCrowdFitsItsCourse(t *testing.T) {
	for _, bots := range []int{0, 262, 263, 2000, maxBots} {
		for _, crates := range []int{0, 5000, maxCrates} {
			c := courseFor(bots+maxPlayers, crates)
			if len(c.spots("s")) < bots+maxPlayers || len(c.spots(".x")) < crates || !(geom.Rect{Max: c.size()}).Contains(viewSpan) {
				t.Errorf("%d bots and %d crates do not fit on tiles of %d m", bots, crates, c)
			}
		}
	}
}

func TestTheConsoleMayRemoveRacers(t *testing.T) {
	r := newRig(t, 2, 0)
	r.exec("bot1", "Remove")
	r.exec("player", "Remove")
	r.exec("referee", "NewRound")
	r.until("the next round", func() bool { return r.match.Round == 2 })
	if m := r.match; len(m.Bots) != 1 || len(m.Players) != 1 {
		t.Errorf("it has %d bots and %d players", len(m.Bots), len(m.Players))
	}
}

func TestANewRoundMovesOnlyAShareInEachFrame(t *testing.T) {
	r := newRig(t, 300, 0)
	grid := slices.Clone(r.match.Bots)
	away := func() (count int) {
		for i, bot := range r.match.Bots {
			if bot.At.Pos != grid[i].At.Pos {
				count++
			}
		}
		return count
	}
	r.exec("referee", "SetState(Racing)")
	r.step(20)
	r.check(r.requests.Post(entity.Request{Name: "referee", Action: entity.Do("NewRound")}))
	before := len(grid)
	r.until("the next round", func() bool {
		if before-away() > leastCleared {
			t.Fatalf("%d bots were put back in one frame", before-away())
		}
		before = away()
		return r.match.Round == 2
	})
	if before != 0 {
		t.Errorf("%d bots are not in their places", before)
	}
	r.exec("bot1", fmt.Sprintf("Teleport(%v, %v)", grid[1].At.Pos.X, grid[1].At.Pos.Y+0.1))
	if r.step(5); r.match.Bots[1].At.Pos == grid[1].At.Pos {
		t.Error("the bots are still ghosts")
	}
}

func TestTheConsoleMayLeaveOutParametersAndLeaveTheArena(t *testing.T) {
	r := newRig(t, 2, 0)
	r.exec("sky", "Celebrate")
	r.exec("referee", "SetState(Racing)")
	r.exec("player", "Teleport(900000, -5)")
	r.exec("bot1", "Teleport(-40, 1)")
	r.until("a rocket", func() bool { return r.heard[pop.id()] > 0 })
}

func TestTheCameraStaysInsideTheArenaInAWindowOfAnyShape(t *testing.T) {
	for _, size := range []image.Point{firstSize, {2560, 720}, {960, 1080}} {
		p := painter{course: 3, picture: size}
		if seen := p.follow(&Player{SinceBlast: time.Second}).Visible(size); seen.Min.X < -0.01 || seen.Min.Y < -0.01 {
			t.Errorf("a window of %v shows %v", size, seen)
		}
	}
}
