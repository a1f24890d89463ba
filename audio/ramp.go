package audio

// A ramp is a value on its way to another in a straight line. It is computed from its age and never accumulated,
// so it does not depend on how time is cut up.
type ramp struct {
	from, to    float32
	age, length int64 // in frames
}

func steady(value float32) ramp { return ramp{to: value} }

func (r *ramp) moving() bool { return r.age < r.length }

// in is the value after the given number of frames more.
func (r *ramp) in(frames int64) float32 {
	if r.age+frames >= r.length {
		return r.to
	}
	return r.from + float32((r.to-r.from)*(float32(r.age+frames)/float32(r.length)))
}

// aim sets off from the present value.
func (r *ramp) aim(to float32, frames int64) {
	from := r.in(0)
	if from == to {
		frames = 0
	}
	*r = ramp{from: from, to: to, length: frames}
}

// step returns the present value and moves on one frame.
func (r *ramp) step() float32 {
	value := r.in(0)
	r.age++
	return value
}
