// Seeds runs one simulation with a thousand seeds, on all cores, and prints the most extreme.
package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// walk returns how far a random walk has got after 200 frames.
func walk(ctx context.Context, seed uint64) (distance int, err error) {
	p := pipeline.New(pipeline.Config{Seed: seed, Frames: 200, Pace: pipeline.Free, Threads: 1})
	p.Add("walker", stage.New(func(s *stage.Setup) stage.Func {
		s.State("distance", &distance)
		random := s.Rand()
		return func(*stage.Frame) error {
			distance += 2*random.IntN(2) - 1
			return nil
		}
	}))
	err = p.Run(ctx)
	return distance, err
}

func main() {
	distances := make([]int, 1000)
	runs, ctx := errgroup.WithContext(context.Background())
	runs.SetLimit(runtime.NumCPU())
	for seed := range distances {
		runs.Go(func() (err error) {
			distances[seed], err = walk(ctx, uint64(seed))
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		log.Fatal(err)
	}
	farthest := slices.Max(distances)
	fmt.Println("seed", slices.Index(distances, farthest), "walked farthest:", farthest)
}
