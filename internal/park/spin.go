package park

// Pad keeps its neighbours off one cache line, and off the pair of lines that
// many CPUs fetch together.
type Pad [128]byte

// Relax is one turn of a spin loop. It must stay a real Go call: its stack
// check is where the collector stops a spinning goroutine, which a signal that
// lands in assembly cannot do.
//
//go:noinline
func Relax() { pause() }
