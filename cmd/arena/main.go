// Command arena is a small racing game that uses every ready-made stage: touch three
// beacons, and get through the door to the goal before the bots do.
//
// Read plan.go first, which lists the stages. The game itself is in game.go, rules.go,
// players.go, bots.go, referee.go and phases.go. The rest shows it, and knows only match.go.
package main

import (
	"context"
	"flag"
	"os"
	"runtime"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/live/inspector"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/entity/console"
)

// inBrowser is a constant, so that what a page cannot do is left out of its download.
const inBrowser = runtime.GOOS == "js"

const maxBots, maxCrates = 20_000, 50_000

// arena is one run of the program.
type arena struct {
	bots, crates       int
	headless           bool
	png, gif, wav      string
	timeline           bool
	console, inspector bool
	quickSave          string
	title              bool // it starts at the title screen
	network            network

	commands *console.Console
	window   func(context.Context) error // runs the pipeline in it
}

func main() {
	var a arena
	flag.IntVar(&a.bots, "bots", 150, "race against `N` bots; the arena grows to fit")
	flag.IntVar(&a.crates, "crates", 600, "fill the arena with `N` crates")
	flag.BoolVar(&a.headless, "headless", false, "run with no display and no sound device")
	flag.StringVar(&a.png, "png", "", "with --headless, save the last picture to `file`, or each one if the name has %d")
	flag.StringVar(&a.gif, "gif", "", "with --headless, save an animation to `file`")
	flag.StringVar(&a.wav, "wav", "", "with --headless, save the sound to `file`")
	flag.BoolVar(&a.timeline, "timeline", false, "with --headless, draw the frame's timeline, which differs from run to run")
	flag.BoolVar(&a.console, "console", false, "run commands such as Exec(door, Unlock) from standard input")
	flag.BoolVar(&a.inspector, "inspector", false, "add the entity inspector to the --live page")
	flag.StringVar(&a.quickSave, "quick-save", "arena.save", "the `file` that F5 saves the game to, and F9 loads it from")
	a.network.Register(flag.CommandLine)
	bench.Program{
		Name:     "arena",
		About:    "Touch the three beacons, then race to the star. Arrows or WASD drive, Space blasts,\nP pauses, F5 saves, F9 loads, Tab hides the timeline, and Escape quits.",
		Recorded: []string{"bots", "crates"},
		Outputs:  []string{"png", "gif", "wav"},
		Prepare:  a.prepare, Build: a.build, Run: a.run, Live: a.live,
	}.Main()
}

func (a *arena) prepare(s *bench.Settings) error {
	a.headless = a.headless || s.Check || s.Debugging()
	if err := a.connect(s); err != nil {
		return err
	}
	switch {
	case flag.NArg() > 0:
		return bench.Usagef("%q is not a flag, and arena takes nothing else", flag.Arg(0))
	case a.bots < 0 || a.bots > maxBots:
		return bench.Usagef("--bots is %d, but must be from 0 to %d", a.bots, maxBots)
	case a.crates < 0 || a.crates > maxCrates:
		return bench.Usagef("--crates is %d, but must be from 0 to %d", a.crates, maxCrates)
	case !a.headless && a.png+a.gif+a.wav != "":
		return bench.Usagef("--png, --gif and --wav need --headless")
	case !a.headless && a.timeline:
		return bench.Usagef("--timeline needs --headless; in a window, Tab shows and hides it")
	case a.inspector && s.Live == "":
		return bench.Usagef("--inspector needs --live")
	}
	if a.headless && s.Config.Frames > 0 && !s.Measuring() && !a.console && !a.network.isUsed() {
		s.Config.Pace = pipeline.Free // nobody is waiting on the clock
	}
	a.title = !a.headless && s.Config.Frames == 0 && !s.Measuring() && !a.console && !a.network.isUsed() && s.Replay == ""
	return nil
}

func (a *arena) live(page *live.Page) {
	if a.inspector && !inBrowser {
		inspector.Add(page, a.commands)
	}
}

func (a *arena) run(ctx context.Context, p *pipeline.Pipeline) error {
	if a.console {
		a.commands.Serve(os.Stdin, os.Stdout)
	}
	if a.headless {
		return p.Run(ctx)
	}
	return a.window(ctx)
}
