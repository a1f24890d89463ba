package remote

import (
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

const pacedRate = 500

func reportMedian(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
}

// BenchmarkRemotePacedTrip is the median round trip when it is made 500 times a
// second, so that every process has gone to sleep in between.
func BenchmarkRemotePacedTrip(b *testing.B) {
	b.Run("embedded/framerail", func(b *testing.B) {
		p := pipeline.New(pipeline.Config{Rate: pacedRate, Frames: uint64(b.N), Logger: quiet})
		server := remote.NewServer(p, remote.Config{Endpoint: at("", "game")})
		var sent time.Time
		var times []time.Duration
		p.Add("source", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[event](s)
			return func(*stage.Frame) error {
				sent = time.Now()
				out.Emit(event{Value: 1})
				return nil
			}
		}))
		server.Add("adder", adder(), remote.Unit{Deadline: patience}, stage.After("source"))
		p.Add("check", stage.New(func(s *stage.Setup) stage.Func {
			in := stage.Read[total](s)
			return func(f *stage.Frame) error {
				if times = append(times, time.Since(sent)); !slices.Equal(in.Events(), []total{{f.Number + 1}}) {
					b.Errorf("got %v in frame %d", in.Events(), f.Number)
				}
				return nil
			}
		}), stage.After("adder"))
		var lateness []time.Duration
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { lateness = append(lateness, r.Start-r.Due) })
		_, err := p.Plan()
		must(b, err)
		start(b, "unit", server.URL())()
		b.ResetTimer()
		must(b, run(p))
		slices.Sort(lateness)
		b.ReportMetric(float64(lateness[len(lateness)/2]), "start-p50-ns")
		b.ReportMetric(float64(lateness[len(lateness)*99/100]), "start-p99-ns")
		reportMedian(b, times)
	})
	b.Run("embedded/nats", func(b *testing.B) {
		conn, url := connect(b, "")
		start(b, "responder", url)()
		ticker, data, times := time.NewTicker(time.Second/pacedRate), make([]byte, eventSize), make([]time.Duration, b.N)
		defer ticker.Stop()
		b.ResetTimer()
		for i := range times {
			<-ticker.C
			sent := time.Now()
			_, err := conn.Request("e", data, patience)
			times[i] = time.Since(sent)
			must(b, err)
		}
		reportMedian(b, times)
	})
}
