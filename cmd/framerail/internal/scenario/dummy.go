package scenario

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/stage"
)

// dummy is a stage that only takes time.
type dummy struct {
	*stageShape
	senders []func(context.Context)

	burner    workload.Burner
	random    *rand.Rand
	in        []*stage.Reader[event]
	out       *stage.Writer[event]
	ticks     int
	chunkCost time.Duration
	burnChunk func(stage.Chunk)
	garbage   *link
}

// link is garbage of the kind that the collector has to trace.
type link struct {
	next *link
	_    [linkSize - 8]byte
}

const linkSize = 128

func (d *dummy) prepare(random *rand.Rand) {
	d.burner, d.random = workload.NewBurner(), random
	d.burnChunk = func(stage.Chunk) { d.burner.Burn(d.chunkCost) }
}

func (d *dummy) Init(s *stage.Setup) error {
	d.prepare(s.Rand())
	for _, name := range d.reads {
		d.in = append(d.in, stage.Read[event](s, stage.Topic(name)))
	}
	for _, name := range d.handles {
		stage.On(s, d.handle, stage.Topic(name))
	}
	if d.emits > 0 {
		d.out = stage.Write[event](s, stage.Topic(d.name))
	}
	for _, send := range d.senders {
		workload.Background(s, send)
	}
	return nil
}

func (d *dummy) handle(*stage.Frame, event) error {
	d.burner.Burn(d.eventCost)
	return nil
}

func (d *dummy) Tick(f *stage.Frame) error {
	events := 0
	for _, in := range d.in {
		events += len(in.Events())
	}
	d.work(f, events)
	for i := range uint64(d.emits) {
		d.out.Emit(event{f.Number, i})
	}
	return nil
}

// work takes the time of a Tick that has read some events.
func (d *dummy) work(loop stage.Parallel, events int) {
	cost, serial := d.drawCost()
	cost += time.Duration(events) * d.eventCost
	if d.chunks > 0 {
		d.chunkCost = (cost - serial) / time.Duration(d.chunks)
		loop.For(d.chunks, 1, d.burnChunk)
		cost = serial
	}
	if d.ticks++; d.spikeEvery > 0 && d.ticks%d.spikeEvery == 0 {
		cost += d.spike
	}
	d.burner.Burn(cost)
	d.garbage = nil
	for range (d.allocates + linkSize - 1) / linkSize {
		d.garbage = &link{next: d.garbage}
	}
}

// drawCost is log-normal, as real costs tend to be: never negative, and with a long tail.
func (d *dummy) drawCost() (cost, serial time.Duration) {
	if d.spread == 0 || d.cost == 0 {
		return d.cost, d.serial
	}
	ratio := float64(d.spread) / float64(d.cost)
	variance := math.Log1p(ratio * ratio)
	factor := math.Exp(math.Sqrt(variance)*d.random.NormFloat64() - variance/2)
	return time.Duration(float64(d.cost) * factor), time.Duration(float64(d.serial) * factor)
}
