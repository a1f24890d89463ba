// Package bench measures a pipeline's frames, and explains the late ones.
//
// [Measure] runs a pipeline and returns its latency, by frame, stage and cause:
//
//	run, err := bench.Measure(ctx, p, bench.Options{})
//	run.WriteText(os.Stdout)
//
// A [Meter] does the same beside a pipeline that you run yourself, and can be asked
// at any time. It is cheap enough to leave on, as a flight recorder. [Rooms] is one
// meter for thousands of pipelines.
//
// [Main] is one call that gives a program a command line for all of this, and for
// recording, replaying and checking a run:
//
//	func main() {
//		bench.Main(pipeline.Config{Rate: 128}, func(p *pipeline.Pipeline) error {
//			p.Add("combat", &Combat{})
//			return nil
//		})
//	}
//
// Package report holds the result and writes it in every form, package live shows
// it in a browser during the run, and package prom exports it to Prometheus.
package bench
