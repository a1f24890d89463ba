package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// heavyFarm's frames take 10 ms of a fake clock, and so its journal gets keyframes.
func heavyFarm(t *testing.T) *farm {
	g := openFarm(t, pipeline.Config{Threads: 1, Seed: 3})
	g.Add("work", do(func() { time.Sleep(10 * time.Millisecond) }), stage.Stateless())
	return g
}

// recordFarm returns the summary before each frame, and after the last.
func recordFarm(t *testing.T, path string, frames int, options pipeline.RecordOptions) (summaries []string) {
	g := heavyFarm(t)
	g.Record(path, options)
	_, err := g.Plan()
	must(t, err)
	for frame := range frames {
		summaries = append(summaries, g.summary())
		g.play(t, frame, frame+1)
	}
	must(t, g.Close())
	return append(summaries, g.summary())
}

func TestSeekReachesAnyFrameFromANearKeyframe(t *testing.T) {
	for _, none := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "run.journal")
			want, g := recordFarm(t, path, 200, pipeline.RecordOptions{NoKeyframes: none}), heavyFarm(t)
			observed := 0
			g.Observe(pipeline.StageTimes, func(*pipeline.Record) { observed++ })
			g.Replay(path, pipeline.ReplayOptions{From: 150})
			steps(t, g.Pipeline, 1)
			same(t, "after one step", []any{g.summary(), observed, g.shown}, []any{want[151], 1, []uint64{150}})
			for _, frame := range []uint64{150, 149, 3, 0, 200, 199, 64, 65, 120, 8} {
				start := time.Now()
				must(t, g.Seek(frame))
				same(t, fmt.Sprint("at frame ", frame), g.summary(), want[frame])
				same(t, fmt.Sprint("frame ", frame, " came quickly"), none || time.Since(start) < 100*time.Millisecond, true)
			}
			mentions(t, g.Seek(201), "has no frame 201")
			must(t, g.Run(t.Context()))
			same(t, "the end", g.summary(), want[200])
		})
	}
}

func TestRecoverGoesOnFromWhereverTheJournalWasCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "run.journal")
		want := recordFarm(t, path, 90, pipeline.RecordOptions{})
		whole, err := os.ReadFile(path)
		must(t, err)
		reached := map[int]bool{}
		for size := len(whole); size >= 0; size -= len(whole)/23 | 1 {
			zeros := make([]byte, size%2*5000) // as a power cut can leave
			must(t, os.WriteFile(path, slices.Concat(whole[:size], zeros), 0o600))
			g, c := heavyFarm(t), new(pipeline.Checkpoint)
			g.Recover(path, pipeline.RecordOptions{})
			must(t, g.Save(c))
			at := int(c.Frame())
			reached[at] = true
			same(t, fmt.Sprint("recovered at ", at), g.summary(), want[at])
			g.play(t, at, 90)
			must(t, g.Close())
			same(t, fmt.Sprint("the end, from ", at), g.summary(), want[90])

			again := heavyFarm(t)
			again.Replay(path, pipeline.ReplayOptions{})
			must(t, again.Run(t.Context()))
			same(t, "the whole journal", again.summary(), want[90])
			index, err := journal.ReadIndex(path)
			must(t, err)
			same(t, "the recorded time goes on", index.Elapsed.Round(100*time.Millisecond), 900*time.Millisecond)
		}
		same(t, "it was cut in many places", len(reached) > 8, true)
	})
}

func TestRecoverRunsAFrameThatNeverEndedAndKeepsEarlyPosts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	var got []int
	build := func(s stage.Stage) (*pipeline.Pipeline, *pipeline.Inbox[int]) {
		p := open(t, pipeline.Config{})
		p.Add("reader", s, stage.Stateless())
		p.Recover(path, pipeline.RecordOptions{})
		return p, pipeline.NewInbox[int](p, "in")
	}
	var killed []byte
	p, in := build(reading(func(*stage.Frame, []int) {
		eventually(t, "the inputs to reach the disk", func() bool { index, err := journal.ReadIndex(path); return err == nil && index.Frames == 1 })
		killed, _ = os.ReadFile(path)
	}))
	must(t, errors.Join(in.Post(1), p.Step(), p.Close(), os.WriteFile(path, killed, 0o600)))
	p, in = build(collect(&got))
	must(t, errors.Join(in.Post(2), p.Step(), p.Close()))
	p = open(t, pipeline.Config{})
	pipeline.NewInbox[int](p, "in")
	p.Add("reader", collect(&got), stage.Stateless())
	p.Replay(path, pipeline.ReplayOptions{})
	must(t, p.Run(t.Context()))
	same(t, "events of the recovered run and of its replay", got, []int{1, 2, 1, 2})
}

func TestRecordingStartsAndStopsInMidRun(t *testing.T) {
	g, path := openFarm(t, pipeline.Config{}), filepath.Join(t.TempDir(), "clip.journal")
	var clip bytes.Buffer
	g.play(t, 0, 22)
	mentions(t, g.StopRecording(), "not being recorded")
	must(t, g.StartRecording("clip", pipeline.RecordOptions{To: &clip}))
	mentions(t, g.StartRecording(path, pipeline.RecordOptions{}), "already")
	g.play(t, 22, 40)
	want := g.summary()
	must(t, errors.Join(g.StopRecording(), g.Step(), os.WriteFile(path, clip.Bytes(), 0o600)))

	again := openFarm(t, pipeline.Config{})
	again.Replay(path, pipeline.ReplayOptions{})
	mentions(t, again.Seek(21), "no frame 21")
	must(t, again.Run(t.Context()))
	same(t, "the clip's end", again.summary(), want)

	p := open(t, pipeline.Config{})
	p.Add("silent", numbers())
	steps(t, p, 1)
	mentions(t, p.StartRecording(path+"2", pipeline.RecordOptions{}), "starts with a checkpoint", `"silent"`)
	steps(t, p, 1)
}

func TestKeepHoldsOnlyTheEndOfARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "crash.journal")
		want := recordFarm(t, path, 500, pipeline.RecordOptions{Keep: time.Second})
		index, err := journal.ReadIndex(path)
		must(t, err)
		if first := index.Keyframes[0].Frame; first < 330 || first > 400 {
			t.Errorf("the journal starts at frame %d", first)
		}
		g := heavyFarm(t)
		g.Replay(path, pipeline.ReplayOptions{})
		must(t, g.Seek(400))
		same(t, "a second from the end", g.summary(), want[400])
		must(t, g.Run(t.Context()))
		same(t, "the end", g.summary(), want[500])
	})
}

func TestAJournalSurvivesADeploy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	{
		type order struct {
			Unit int16
			Say  []string
			Path []float32
		}
		p := open(t, pipeline.Config{})
		p.Record(path, pipeline.RecordOptions{})
		must(t, errors.Join(pipeline.NewInbox[order](p, "in").Post(order{3, []string{"hi"}, []float32{1.5}}), p.Step(), p.Close()))
	}
	type order struct {
		Urgent bool
		Path   []float64
		Unit   int
	}
	var log logBook
	var got []order
	p := open(t, pipeline.Config{Logger: log.logger()})
	pipeline.NewInbox[order](p, "in")
	p.Add("reader", collect(&got))
	p.Replay(path, pipeline.ReplayOptions{})
	must(t, p.Run(t.Context()))
	same(t, "orders", got, []order{{false, []float64{1.5}, 3}})
	mentions(t, &log, "order.Say was saved, but is not in this program", "order.Urgent is in this program")
}

func TestARecoveredPlannerAnswersEachRequestOnce(t *testing.T) {
	for _, backlog := range []stage.Backlog{stage.Conserve, stage.Combine} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "run.journal")
			var answers []int
			for _, frames := range []uint64{25, 61, 100} {
				p := pipeline.New(pipeline.Config{Frames: frames})
				p.Add("numbers", numbers(), stage.Stateless())
				p.Add("planner", stage.New(func(s *stage.Setup) stage.Func {
					in, out, answered := stage.Read[int](s), stage.Write[quote](s), 0
					s.State("answered", &answered)
					return do(func() {
						time.Sleep(40 * time.Millisecond)
						for range in.Events() {
							out.Emit(quote{answered})
							answered++
						}
					})
				}), stage.Async(backlog))
				p.Add("reader", stage.New(func(s *stage.Setup) stage.Func {
					in := stage.Read[quote](s)
					answers = nil
					s.State("answers", &answers)
					return do(func() {
						for _, q := range in.Events() {
							answers = append(answers, q.Price)
						}
					})
				}))
				p.Recover(path, pipeline.RecordOptions{})
				must(t, p.Run(t.Context()))
			}
			same(t, "the answers", answers, upTo(max(len(answers), 30)))
		})
	}
}

func TestASecondWriterLeavesTheJournalAlone(t *testing.T) {
	for _, keep := range []time.Duration{0, 100 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			path, first := filepath.Join(t.TempDir(), "run.journal"), heavyFarm(t)
			first.Recover(path, pipeline.RecordOptions{Keep: keep})
			first.play(t, 0, 60)
			time.Sleep(time.Second) // with Keep, the file has been replaced by now
			resumed, overwriting := heavyFarm(t), heavyFarm(t)
			resumed.Recover(path, pipeline.RecordOptions{})
			overwriting.Record(path, pipeline.RecordOptions{Overwrite: true})
			for _, second := range []*farm{resumed, overwriting} {
				same(t, "the second is refused", errors.Is(second.Step(), journal.ErrBusy), true)
			}
			stale, err := journal.ReadIndex(path)
			must(t, err)
			first.play(t, 60, 70)
			must(t, first.Close())
			_, err = journal.Extend(path, stale, journal.Header{})
			same(t, "an index from before the last frames is refused", errors.Is(err, journal.ErrBusy), true)

			next := heavyFarm(t)
			next.Recover(path, pipeline.RecordOptions{})
			must(t, next.Save(new(pipeline.Checkpoint)))
			same(t, "the run", next.summary(), first.summary())
		})
	}
}

func TestPresentationEarnsNoKeyframesAndIsNotRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "run.journal")
		run := func(prepare func(*pipeline.Pipeline)) (seen []int) {
			p := open(t, pipeline.Config{Threads: 1})
			prepare(p)
			p.Add("work", do(func() { time.Sleep(time.Millisecond) }), stage.Stateless())
			p.Add("draw", do(func() { time.Sleep(9 * time.Millisecond) }), stage.Presentation())
			p.Add("map", stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[int](s)
				return func(f *stage.Frame) error { out.Emit(int(f.Number)); return nil }
			}), stage.Presentation(), stage.Async(stage.Conserve), stage.LandAfter(2))
			p.Add("screen", collect(&seen), stage.Presentation())
			steps(t, p, 200)
			must(t, p.Close())
			return seen
		}
		live := run(func(p *pipeline.Pipeline) { p.Record(path, pipeline.RecordOptions{}) })
		same(t, "what the replay shows", run(func(p *pipeline.Pipeline) { p.Replay(path, pipeline.ReplayOptions{}) }), live)
		index, err := journal.ReadIndex(path)
		must(t, err)
		r, err := journal.Open(path)
		must(t, err)
		defer r.Close()
		recorded := slices.ContainsFunc(r.Header().Channels, func(c journal.Channel) bool { return c.Source == "map" })
		same(t, "events shown, keyframes, and whether the map is recorded", []any{len(live), len(index.Keyframes), recorded}, []any{198, 2, false})
	})
}

func TestRecoverRecordsAgainAfterAFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "run.journal")
		obstacle := path + ".partial" // to dropping the journal's start
		must(t, os.Mkdir(obstacle, 0o700))
		g := heavyFarm(t)
		g.Recover(path, pipeline.RecordOptions{Keep: 100 * time.Millisecond})
		g.play(t, 0, 150)
		must(t, os.Remove(obstacle))
		g.play(t, 150, 400)
		mentions(t, g.Close(), "recording stopped in frame")

		next := heavyFarm(t)
		next.Recover(path, pipeline.RecordOptions{})
		must(t, next.Save(new(pipeline.Checkpoint)))
		same(t, "the recovered run", next.summary(), g.summary())
	})
}
