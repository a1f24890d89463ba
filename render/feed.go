package render

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/framerail/framerail/stage"
)

// Recorder is a stage's own list.
type Recorder struct{ publisher *stage.Publisher[List] }

// Record declares, in Init, that a stage draws. Views choose lists by name.
func Record(s *stage.Setup, name string) *Recorder {
	return &Recorder{stage.Publish[List](s, stage.Topic(name))}
}

// Begin returns an empty list, to be filled during this Tick. In a frame with
// no Begin, views go on showing the last one.
func (r *Recorder) Begin() *List {
	l := r.publisher.Next()
	l.Reset()
	return l
}

// Resize is an event that changes the size of a view's picture. Write it on the topic of the view's name.
type Resize struct{ Width, Height int }

// Backdrop is an event that changes a view's background. Write it on the topic of the view's name.
type Backdrop struct{ Color Color }

// ViewConfig describes a view of the world.
type ViewConfig struct {
	Name          string   // for List.Aim, and the topic of Resize and Backdrop; "" is a name too
	Lists         []string // as given to Record; within a layer they are drawn in this order
	Width, Height int
	Background    Color
	Camera        Camera // while none of the lists aims this view

	// Rate is the number of pictures to a simulated second, which may be above or
	// below the pipeline's. They are interpolated between snapshots. With 0, each
	// Tick draws the newest lists as they are. A window ignores it.
	Rate float64
}

// Feed gathers what a view shows, for a stage that displays it in its own way.
// [View] and render/window are built on it.
type Feed struct {
	config    ViewConfig
	lists     []*stage.View[List]
	resizes   *stage.Reader[Resize]
	backdrops *stage.Reader[Backdrop]
	motion    Motion
	easings   []easing // by list; nil until the first rollback
}

// NewFeed declares, in Init, that a stage reads the lists and events of a view.
func NewFeed(s *stage.Setup, c ViewConfig) (*Feed, error) {
	mistakes := []error{checkSize("a picture", c.Width, c.Height), c.Camera.check()}
	if len(c.Lists) == 0 {
		mistakes = append(mistakes, errors.New("render: the view has no Lists; give it the names that stages pass to Record"))
	}
	f := &Feed{config: c, resizes: stage.ReadKept[Resize](s, stage.Topic(c.Name)), backdrops: stage.ReadKept[Backdrop](s, stage.Topic(c.Name))}
	for i, name := range c.Lists {
		if slices.Contains(c.Lists[:i], name) {
			mistakes = append(mistakes, fmt.Errorf("render: the view has the list %q twice; remove one", name))
			continue
		}
		f.lists = append(f.lists, stage.Latest[List](s, stage.Topic(name)))
	}
	f.motion.To = Scene{Width: c.Width, Height: c.Height, Background: c.Background, Lists: make([]*List, len(f.lists))}
	f.motion.From.Lists = make([]*List, len(f.lists))
	return f, errors.Join(mistakes...)
}

// Resize changes the size of the picture, as the event does.
func (f *Feed) Resize(width, height int) error {
	if err := checkSize("a picture", width, height); err != nil {
		return err
	}
	f.motion.To.Width, f.motion.To.Height = width, height
	return nil
}

// Update is called once in each Tick. It resizes, sets the background and the
// camera, and takes the lists, which are borrowed until the Tick returns.
func (f *Feed) Update() (*Motion, error) {
	m := &f.motion
	for _, r := range f.resizes.Events() {
		if err := f.Resize(r.Width, r.Height); err != nil {
			return nil, err
		}
	}
	for _, b := range f.backdrops.Events() {
		m.To.Background = b.Color
	}

	m.Time, m.Step = 0, 0
	for i, view := range f.lists {
		if !view.HasPublisher() {
			return nil, fmt.Errorf("render: the view shows the list %q, which no stage records; use a name that is given to Record or Inset", f.config.Lists[i])
		}
		m.From.Lists[i], m.To.Lists[i], _ = view.Between(0)
		previous, latest := view.Times()
		m.Time = max(m.Time, latest)
		if period := latest - previous; period > 0 && (m.Step == 0 || period < m.Step) {
			m.Step = period
		}
	}

	m.From.Camera, m.To.Camera, m.camera, m.phases = f.config.Camera, f.config.Camera, phase{}, m.phases[:0]
	for i, view := range f.lists {
		p := m.phaseOf(view.Times())
		m.phases = append(m.phases, p)
		if camera, ok := m.To.Lists[i].camera(f.config.Name); ok {
			m.From.Camera, m.To.Camera, m.camera = camera, camera, p
			if before, ok := m.From.Lists[i].camera(f.config.Name); ok {
				m.From.Camera = before
			}
		}
	}
	return m, nil
}

// phaseOf spreads the movement of a list that is recorded less often over as many steps as it took.
func (m *Motion) phaseOf(previous, latest time.Duration) phase {
	period, age := latest-previous, m.Time-latest
	switch {
	case period == 0:
		return phase{before: 1}
	case period < m.Step*3/2 && age < m.Step*3/2: // it is recorded every step, and may be seen a step late
		return phase{}
	}
	return phase{float32(age) / float32(period), float32(period-age-m.Step) / float32(period)}
}
