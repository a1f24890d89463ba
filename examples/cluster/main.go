// Cluster is one game in four processes: a server, a physics unit that the frame
// waits for, a path planner that it does not, and a client that records a journal.
//
//	go run ./cmd/framerail up examples/cluster/cluster.toml --frames 300
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/launch"
	"github.com/framerail/framerail/stage"
)

type settings struct {
	Bots    int
	Journal string
}

var recorders = remote.Role{
	Name: "recorders",
	Down: []remote.Topic{remote.Events[Arrival](), remote.Events[physics.Hit](), remote.Snapshots[physics.Snapshot]()},
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, me, err := launch.Attach(context.Background())
	if err != nil {
		return err
	}
	var s settings
	if err := me.Settings(&s); err != nil {
		return err
	}
	world, err := physics.NewWorld(physics.Config{})
	if err != nil {
		return err
	}
	// These are the same values that a program of one process would give to Pipeline.Add.
	units := map[string]stage.Stage{"physics": physics.NewStage(world), "ai": ai.NewPlanner(cave, ai.PlannerConfig{})}
	switch me.Type {
	case "server":
		return serve(ctx, me, units, s.Bots)
	case "unit":
		return remote.Serve(ctx, me.Endpoint, units[me.Name], remote.ServeOptions{Joined: me.Ready})
	default:
		return record(ctx, me, s.Journal)
	}
}

func serve(ctx context.Context, me *launch.Process, units map[string]stage.Stage, bots int) error {
	game := newGame(bots)
	p := pipeline.New(me.Config)
	server := remote.NewServer(p, remote.Config{Endpoint: me.Endpoint})
	p.Add("game", game)
	server.Add("physics", units["physics"], remote.Unit{}, stage.After("game"))
	server.Add("ai", units["ai"], remote.Unit{}, stage.Async(stage.Combine))
	server.Admit(recorders)
	me.ReadyAtStart(p)
	if err := p.Run(ctx); err != nil {
		return err
	}
	fmt.Printf("%d frames: %d bots were given %d paths, and reached %d goals\n", p.Stats().Frames, bots, game.paths, game.arrivals)
	return nil
}

func record(ctx context.Context, me *launch.Process, path string) error {
	if path == "" {
		folder, err := os.MkdirTemp("", "cluster")
		if err != nil {
			return err
		}
		path = filepath.Join(folder, "cluster.journal")
	} else if me.Restarts > 0 {
		path = fmt.Sprint(path, ".", me.Restarts) // the last run's is worth keeping
	}
	p := pipeline.New(pipeline.Config{Rate: me.Config.Rate, Pace: pipeline.OnEvent, Threads: 1})
	remote.Join(p, me.Endpoint, recorders)
	p.Record(path, pipeline.RecordOptions{})
	ticks := 0
	p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
		s.State("ticks", &ticks)
		stage.On(s, func(*stage.Frame, remote.Tick) error { ticks++; return nil })
		return nil
	}))
	me.ReadyAtStart(p)
	if err := p.Run(ctx); err != nil {
		return err
	}
	fmt.Printf("recorded %d ticks; see framerail log %s --summary\n", ticks, path)
	return nil
}
