// Package resample reads a sound at any speed and adds it to a stereo bus.
//
// Positions are fixed-point frame numbers, and gains are computed from a frame's age, never accumulated. So the
// output does not depend on how it is cut into calls.
package resample

const (
	// FracBits is the number of fractional bits in a position or a step.
	FracBits = 20
	// One is one frame.
	One = 1 << FracBits
	// MaxStep is the fastest that a sound can be read.
	MaxStep = 32 * One
	// MaxWindow is the most source frames that one call needs.
	MaxWindow = maxAdvance + 2 + maxTaps
	// MaxReach is the most frames that a filter looks to either side.
	MaxReach = maxTaps / 2

	// maxAdvance keeps the positions within one call in an int32.
	maxAdvance = 2040
	// sincBatch keeps the partial sums in the first-level cache.
	sincBatch = 64
)

// Gains is a straight line for each side: frame i of a call has gain From + Slope×(Elapsed+i). Kernels know its layout.
type Gains struct {
	From, Slope [2]float32
	Elapsed     int32
}

// At is one side's gain at the next frame.
func (g *Gains) At(side int) float32 { return g.From[side] + float32(g.Slope[side]*float32(g.Elapsed)) }

// Silent reports whether both sides stay at zero.
func (g *Gains) Silent() bool { return g.From == [2]float32{} && g.Slope == [2]float32{} }

// A Cursor is a place in a sound, and the speed at which it moves.
type Cursor struct {
	Position int64
	Step     int32
	Sinc     bool // windowed-sinc interpolation, not linear; call Prepare first
}

// filter is nil for linear interpolation, which is also exact when every output frame is a source frame.
func (c *Cursor) filter() *filter {
	if !c.Sinc || c.Step == One && c.Position%One == 0 {
		return nil
	}
	return filterFor(c.Step)
}

// Reach is how many frames past its end a sound can still be heard.
func (c *Cursor) Reach() int {
	if f := c.filter(); f != nil {
		return f.taps / 2
	}
	return 0
}

// Window says how many of the wanted output frames one call to Add can make, and which source frames it needs.
func (c *Cursor) Window(wanted int) (frames int, first int64, count int) {
	frames = wanted
	if int64(frames)*int64(c.Step) > maxAdvance*One {
		frames = maxAdvance * One / int(c.Step)
	}
	taps := max(2, 2*c.Reach())
	last := (c.Position + int64(frames-1)*int64(c.Step)) >> FracBits
	first = c.Position >> FracBits
	return frames, first - int64(taps/2-1), int(last-first) + taps
}

// Scratch is working memory for Add.
type Scratch [sincBatch * 16]float32

// Add adds len(left) frames to a bus, from the interleaved source frames that Window asked for. It moves nothing.
func (c *Cursor) Add(left, right, window []float32, channels int, gains Gains, scratch *Scratch) {
	n, phase := len(left), int(c.Position%One)
	step := int(c.Step)
	frames, _, count := c.Window(n)
	if frames != n || len(right) < n || len(window) < count*channels {
		panic("resample: Add was not given what Window asked for") // the kernels check no bounds
	}
	f := c.filter()
	switch steady := gains.Slope == [2]float32{}; {
	case f != nil:
		for done := 0; done < n; done += sincBatch {
			batch, at := min(sincBatch, n-done), phase+done*step
			if channels == 1 {
				f.convolve[0](scratch[:], window, f.mono, batch, at, step, f.phases, f.taps/16)
				totalMono(left[done:], right[done:], &gains, scratch[:], batch)
			} else {
				f.convolve[1](scratch[:], window, f.stereo, batch, at, step, f.phases, f.taps/16)
				totalStereo(left[done:], right[done:], &gains, scratch[:], batch)
			}
			gains.Elapsed += sincBatch
		}
	case channels == 1 && steady:
		linearMono(left, right, &gains, window, n, phase, step)
	case channels == 1:
		linearRampMono(left, right, &gains, window, n, phase, step)
	case steady:
		linearStereo(left, right, &gains, window, n, phase, step)
	default:
		linearRampStereo(left, right, &gains, window, n, phase, step)
	}
}
