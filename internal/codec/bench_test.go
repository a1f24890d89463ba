package codec

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func benchmarkCodec[T any](b *testing.B, name string, samples ...T) {
	c, values := must(Of[T]()), make([]T, 1000)
	for i := range values {
		values[i] = samples[i%len(samples)]
	}
	encoded := must(c.Append(nil, values))
	for operation, run := range map[string]func(){
		"append": func() { encoded = must(c.Append(encoded[:0], values)) },
		"decode": func() { must(c.Decode(values[:0], len(values), encoded)) },
	} {
		b.Run(name+"/"+operation, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(values)), "ns/value")
		})
	}
}

func BenchmarkCodec(b *testing.B) {
	type chat struct {
		Player uint32
		Text   string
		To     []uint16
	}
	benchmarkCodec(b, "dense", [4]uint64{1, 2, 3, 4})
	benchmarkCodec(b, "padded", padded{A: 1, C: true})
	benchmarkCodec(b, "line", struct {
		Speaker uint64
		Text    string
	}{1, "twenty-three characters"})
	benchmarkCodec(b, "text", chat{1, "meet at the gate", []uint16{1, 2}})
	type named struct {
		X, Y, Z     float32
		Name, Guild string
		Alive       bool
	}
	varied := make([]named, 1000)
	for i := range varied {
		varied[i] = named{Name: strings.Repeat("n", rand.IntN(24)), Guild: strings.Repeat("g", rand.IntN(60)), Alive: i%3 == 0}
	}
	benchmarkCodec(b, "varied", varied...)
	benchmarkCodec(b, "map", map[string]int{"a": 1, "b": 2, "c": 3})
}
