// Hello is the smallest pipeline: an inbox, and two stages joined by events.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Shot comes from another goroutine, through an inbox.
type Shot struct{ Target string }

// Hit goes from one stage to another.
type Hit struct {
	Target string
	Damage int
}

func combat(s *stage.Setup) stage.Func {
	shots, hits := stage.Read[Shot](s), stage.Write[Hit](s)
	return func(*stage.Frame) error {
		for _, shot := range shots.Events() {
			hits.Emit(Hit{Target: shot.Target, Damage: 10})
		}
		return nil
	}
}

func report(s *stage.Setup) stage.Func {
	hits := stage.Read[Hit](s)
	return func(f *stage.Frame) error {
		fmt.Println("frame", f.Number, "at", f.Time, "hits", hits.Events())
		return nil
	}
}

func main() {
	p := pipeline.New(pipeline.Config{Rate: 100, Frames: 3})
	shots := pipeline.NewInbox[Shot](p, "shots")
	p.Add("combat", stage.New(combat))
	p.Add("report", stage.New(report), stage.After("combat"))

	if err := shots.Post(Shot{Target: "goblin"}); err != nil {
		log.Fatal(err)
	}
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
