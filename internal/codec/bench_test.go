package codec

import "testing"

func benchmarkCodec[T any](b *testing.B, name string, value T) {
	c, values := must(Of[T]()), make([]T, 1000)
	for i := range values {
		values[i] = value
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
	benchmarkCodec(b, "text", chat{1, "meet at the gate", []uint16{1, 2}})
	benchmarkCodec(b, "map", map[string]int{"a": 1, "b": 2, "c": 3})
}
