// Replay records a run whose input depends on timing, replays it exactly on
// other thread counts, and then has the checker find a planted fault.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Bid comes from outside the frame, so it is recorded.
type Bid struct {
	Bidder string
	Amount int
}

// Sale is made inside the frame, so a replay makes it again.
type Sale struct {
	Buyer string
	Price int
}

// auction sells one lot a frame to the highest bidder.
func auction(sloppy bool) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		bids, sales := stage.Read[Bid](s), stage.Write[Sale](s)
		offers := map[string]int{}
		s.Hash("offers", &offers)
		random := s.Rand()
		return func(*stage.Frame) error {
			for _, bid := range bids.Events() {
				offers[bid.Bidder] = bid.Amount
			}
			best := Sale{Price: random.IntN(3)} // the reserve
			//framerail:ignore ties are broken below, except where the fault is planted
			for bidder, amount := range offers {
				// Without the second test, map order breaks ties.
				if amount > best.Price || !sloppy && amount == best.Price && bidder < best.Buyer {
					best = Sale{bidder, amount}
				}
			}
			sales.Emit(best)
			return nil
		}
	})
}

func build(threads int, sloppy bool) *pipeline.Pipeline {
	p := pipeline.New(pipeline.Config{Rate: 500, Frames: 200, Threads: threads})
	p.Add("auction", auction(sloppy))
	bids := pipeline.NewInbox[Bid](p, "bids")
	go func() { // The same in a replay, where its posts are ignored.
		for bids.Post(Bid{fmt.Sprint("bidder ", rand.IntN(9)), rand.IntN(5)}) == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	return p
}

func run(ctx context.Context, path string) error {
	p := build(0, false)
	p.Record(path, pipeline.RecordOptions{})
	if err := p.Run(ctx); err != nil {
		return err
	}
	fmt.Printf("recorded:            state %016x\n", p.RunHash())

	for _, threads := range []int{1, 2, 8} {
		p := build(threads, false)
		p.Replay(path, pipeline.ReplayOptions{})
		if err := p.Run(ctx); err != nil {
			return err
		}
		fmt.Printf("replayed, threads=%d: state %016x\n", threads, p.RunHash())
	}

	faulty := func() (*pipeline.Pipeline, error) { return build(0, true), nil }
	_, err := pipeline.Check(ctx, faulty, pipeline.CheckOptions{Journal: path})
	if divergence, ok := errors.AsType[*pipeline.Divergence](err); ok {
		fmt.Printf("\nwith a planted fault:\n%v\n", divergence)
		return nil
	}
	return errors.Join(errors.New("the checker did not find the planted fault"), err)
}

func main() {
	dir, err := os.MkdirTemp("", "replay")
	if err != nil {
		log.Fatal(err)
	}
	err = run(context.Background(), filepath.Join(dir, "auction.journal"))
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}
