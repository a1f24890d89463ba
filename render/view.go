package render

import (
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"time"

	"github.com/framerail/framerail/stage"
)

// maxRate keeps a mistyped rate from drawing without end.
const maxRate = 10000

// View is a stage that draws lists on the CPU, and hands the pictures to sinks.
// It is a [stage.Presentation] stage, so it is no part of a checkpoint.
// The options that it is added with say when it draws:
//
//   - stage.After the stages that record: this frame's lists, for the least lag.
//   - None: the last frame's lists, in parallel with this frame's simulation.
//   - stage.Async(stage.Combine): the newest lists, whenever it has finished
//     the last picture, without ever being waited for.
type View struct {
	config   ViewConfig
	sinks    []Sink
	feed     *Feed
	renderer Renderer
	pictures int
	last     *image.RGBA
	due      int64         // with a Rate: the next picture is that of time due/Rate
	latest   time.Duration // of the lists in the last Tick
}

// NewView returns a view that shows its pictures to each of sinks in turn.
func NewView(c ViewConfig, sinks ...Sink) *View { return &View{config: c, sinks: sinks} }

// Init implements [stage.Stage].
func (v *View) Init(s *stage.Setup) (err error) {
	s.Apply(stage.Presentation())
	v.feed, err = NewFeed(s, v.config)
	for _, sink := range v.sinks {
		if inset, ok := sink.(*inset); ok {
			inset.recorder = Record(s, inset.list)
		}
	}
	if rate := v.config.Rate; !(rate >= 0 && rate <= maxRate) {
		err = errors.Join(err, fmt.Errorf("render: a view's Rate cannot be %v; give up to %d pictures a second, or 0 for one each Tick", rate, maxRate))
	}
	return err
}

// Tick implements [stage.Stage].
func (v *View) Tick(f *stage.Frame) error {
	m, err := v.feed.Update()
	if err != nil {
		return err
	}
	if v.feed.Ease(f); v.config.Rate == 0 {
		return v.show(f, &m.To, f.Time)
	}
	if m.Time < v.latest { // a checkpoint has been restored
		v.due = 0
	}
	v.latest = m.Time
	// If ticks were skipped, the snapshots for their pictures are gone. The last of those is drawn late.
	v.due = max(v.due, int64((m.Time-m.Step).Seconds()*v.config.Rate))
	for ; ; v.due++ {
		at := time.Duration(math.Round(float64(v.due) / v.config.Rate * float64(time.Second)))
		if !m.hasLists() || at > m.Time+time.Microsecond { // frame times are rounded too
			return nil
		}
		if err := v.show(f, m.At(1-float32(m.Time-at)/float32(m.Step)), at); err != nil {
			return err
		}
	}
}

func (v *View) show(f *stage.Frame, s *Scene, at time.Duration) error {
	img, err := v.renderer.Draw(f, s)
	if err != nil {
		return err
	}
	v.last = img
	for _, sink := range v.sinks {
		if err := sink.Show(Picture{img, v.pictures, at}); err != nil {
			return err
		}
	}
	v.pictures++
	return nil
}

// Picture returns the last picture, or nil, for the debugger. The next Tick draws over it.
func (v *View) Picture() *image.RGBA { return v.last }

// Close closes the sinks that can be closed.
func (v *View) Close() (err error) {
	for _, sink := range v.sinks {
		if closer, ok := sink.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}
