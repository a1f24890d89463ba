package audio

import (
	"math"
	"time"

	"github.com/framerail/framerail/stage/geom"
)

// Decibels is a gain. Zero leaves a sound as it is, and -6 about halves its amplitude.
type Decibels float32

// The range of a gain. Anything at or below Silent is no sound at all.
const (
	Silent  Decibels = -120
	MaxGain Decibels = 60
)

// Amplitude is the gain that multiplies samples by x, kept between Silent and MaxGain.
func Amplitude(x float32) Decibels {
	if x <= 0 {
		return Silent
	}
	return min(max(Decibels(20*geom.Log10(float64(x))), Silent), MaxGain)
}

func (d Decibels) amplitude() float32 {
	if d <= Silent {
		return 0
	}
	return float32(geom.Exp2(float64(d) * (math.Ln10 / math.Ln2 / 20)))
}

// Semitones is a change of pitch, and so of speed. Zero leaves a sound as it is, and 12 doubles its speed.
type Semitones float32

// maxPitch bounds a pitch either way: ten octaves.
const maxPitch = 120

// Speed is the pitch that plays a sound x times as fast, kept within ten octaves.
func Speed(x float32) Semitones {
	return min(max(Semitones(12*geom.Log2(float64(max(x, 0)))), -maxPitch), maxPitch)
}

// A Voice is a name, chosen by the caller, for a sound that later commands change or stop: an entity's ID, say.
// Zero is no name. A command to a voice that is not playing does nothing, since the sound may just have ended.
type Voice uint64

// A Bus is a group of sounds with a gain and a filter of its own. Every other bus feeds Master.
type Bus uint8

// Master is the bus that feeds the limiter and the output.
const Master Bus = 0

// Buses is how many there are, Master included.
const Buses = 16

// Falloff says how distance quietens a sound. It has its full gain within Near, and then falls inversely with
// distance, lowered so as to reach silence at Far.
type Falloff struct{ Near, Far float32 }

// A Command is one of the types below. Each is a plain value, and is also an event that the stage reads.
// A change takes at least 5 ms, so that it does not click.
type Command interface{ isCommand() }

// Play starts a sound. Only Sound is needed.
type Play struct {
	Sound Sound
	Voice Voice // a sound that already has this name fades out
	Bus   Bus
	Gain  Decibels
	Pitch Semitones
	Pan   float32 // -1 is left and 1 is right
	Loop  bool
	// When every voice is busy, a sound takes the place of the oldest among the least important, unless that is
	// more important than itself. Between equal priorities, a loop is the more important.
	Priority int8
	Delay    time.Duration // from the command's time to the first sample
	FadeIn   time.Duration

	Spatial  bool // Position adds to the pan and lowers the gain
	Position geom.Vec
	Falloff  Falloff // zero is Config.Falloff
}

// Stop fades a voice out and ends it.
type Stop struct {
	Voice Voice
	Fade  time.Duration
}

// StopBus stops every sound and music on a bus. On Master it stops everything.
type StopBus struct {
	Bus  Bus
	Fade time.Duration
}

// SetGain changes a voice's gain.
type SetGain struct {
	Voice Voice
	Gain  Decibels
	Ramp  time.Duration
}

// SetPitch changes a voice's pitch.
type SetPitch struct {
	Voice Voice
	Pitch Semitones
	Ramp  time.Duration
}

// SetPan changes a voice's pan.
type SetPan struct {
	Voice Voice
	Pan   float32
	Ramp  time.Duration
}

// Move gives a voice a position, and makes it spatial if it was not.
type Move struct {
	Voice    Voice
	Position geom.Vec
}

// Listen places the listener, who starts at the origin. Angle is in radians from +X to the listener's right.
type Listen struct {
	Position geom.Vec
	Angle    float32
}

// SetBus sets both the gain and the low-pass filter of a bus.
type SetBus struct {
	Bus    Bus
	Gain   Decibels
	Cutoff float32 // in hertz; 0 is no filter
	Ramp   time.Duration
}

// PlayMusic starts a track, and cross-fades to it at constant power from the music that is playing. The zero Track
// only fades that out.
type PlayMusic struct {
	Track Track
	Voice Voice // for SetGain and the like
	Bus   Bus
	Gain  Decibels
	Loop  bool
	Fade  time.Duration

	// These are times in the track, each taken to the nearest sample. It plays from Start. With Loop, on reaching
	// LoopEnd it goes back to LoopStart. A LoopEnd of 0, or past the end, is the end.
	Start, LoopStart, LoopEnd time.Duration
}

// PauseMusic fades the music out and keeps its place. It does nothing if none is playing.
type PauseMusic struct{ Fade time.Duration }

// ResumeMusic fades paused music in, from where it fell silent.
type ResumeMusic struct{ Fade time.Duration }

func (Play) isCommand()        {}
func (Stop) isCommand()        {}
func (StopBus) isCommand()     {}
func (SetGain) isCommand()     {}
func (SetPitch) isCommand()    {}
func (SetPan) isCommand()      {}
func (Move) isCommand()        {}
func (Listen) isCommand()      {}
func (SetBus) isCommand()      {}
func (PlayMusic) isCommand()   {}
func (PauseMusic) isCommand()  {}
func (ResumeMusic) isCommand() {}
