package audio

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/framerail/framerail/stage/geom"
)

type verb uint8

const (
	play verb = iota
	stop
	stopBus
	setGain
	setPitch
	setPan
	move
	listen
	setBus
	playMusic
	pauseMusic
	resumeMusic
)

var verbNames = [...]string{
	"Play", "Stop", "StopBus", "SetGain", "SetPitch", "SetPan", "Move", "Listen", "SetBus", "PlayMusic",
	"PauseMusic", "ResumeMusic",
}

// An order is any command in one flat form, so that all kinds share a queue without allocating.
type order struct {
	Play          // the fields that the command has in common with Play; FadeIn is also Fade and Ramp
	verb          verb
	track         Track
	route         route
	cutoff, angle float32

	due     int64  // the frame of output at which it applies
	arrival uint64 // in the agenda
	clip    *Clip
	stream  *stream
}

// flatten uses a type switch, where a method would move every command to the heap.
func flatten(command Command) (order, error) {
	switch c := command.(type) {
	case Play:
		return order{verb: play, Play: c}, nil
	case Stop:
		return order{verb: stop, Play: Play{Voice: c.Voice, FadeIn: c.Fade}}, nil
	case StopBus:
		return order{verb: stopBus, Play: Play{Bus: c.Bus, FadeIn: c.Fade}}, nil
	case SetGain:
		return order{verb: setGain, Play: Play{Voice: c.Voice, Gain: c.Gain, FadeIn: c.Ramp}}, nil
	case SetPitch:
		return order{verb: setPitch, Play: Play{Voice: c.Voice, Pitch: c.Pitch, FadeIn: c.Ramp}}, nil
	case SetPan:
		return order{verb: setPan, Play: Play{Voice: c.Voice, Pan: c.Pan, FadeIn: c.Ramp}}, nil
	case Move:
		return order{verb: move, Play: Play{Voice: c.Voice, Position: c.Position}}, nil
	case Listen:
		return order{verb: listen, angle: c.Angle, Play: Play{Position: c.Position}}, nil
	case SetBus:
		return order{verb: setBus, cutoff: c.Cutoff, Play: Play{Bus: c.Bus, Gain: c.Gain, FadeIn: c.Ramp}}, nil
	case PlayMusic:
		common := Play{Voice: c.Voice, Bus: c.Bus, Gain: c.Gain, Loop: c.Loop, FadeIn: c.Fade}
		return order{verb: playMusic, track: c.Track, route: route{c.Start, c.LoopStart, c.LoopEnd}, Play: common}, nil
	case PauseMusic:
		return order{verb: pauseMusic, Play: Play{FadeIn: c.Fade}}, nil
	case ResumeMusic:
		return order{verb: resumeMusic, Play: Play{FadeIn: c.Fade}}, nil
	}
	return order{}, errors.New("audio: the command is nil or a pointer; pass a value, such as audio.Play{...}")
}

// digest folds the command into a running hash, by FNV-1a on whole words.
func (o *order) digest(hash uint64) uint64 {
	pair := func(a, b float32) uint64 { return uint64(math.Float32bits(a))<<32 | uint64(math.Float32bits(b)) }
	small := uint64(o.verb)<<24 | uint64(o.Bus)<<16 | uint64(uint8(o.Priority))<<8
	if o.Loop {
		small |= 1
	}
	if o.Spatial {
		small |= 2
	}
	for _, word := range [...]uint64{
		small, uint64(o.Sound)<<32 | uint64(o.track), uint64(o.Voice), uint64(o.Delay), uint64(o.FadeIn),
		pair(float32(o.Gain), float32(o.Pitch)), pair(o.Pan, o.cutoff), pair(o.Position.X, o.Position.Y),
		pair(o.Falloff.Near, o.Falloff.Far), pair(o.angle, 1),
		uint64(o.route.start), uint64(o.route.loopStart), uint64(o.route.loopEnd),
	} {
		hash = (hash ^ word) * 0x100000001b3
	}
	return hash
}

// maxSpan bounds a delay, a fade and a ramp.
const maxSpan = 24 * time.Hour

// errNowhere marks the one mistake that comes of a simulation's numbers, and not of the program's text.
var errNowhere = errors.New("they must be finite")

// check finds what is wrong with an order, so that the mixing side need not.
func (o *order) check(bank *Bank) error {
	switch {
	case o.verb == play && numbered(bank.clips, uint32(o.Sound)) == nil:
		return fmt.Errorf("sound %d is not in the bank; use what Bank.Add returned for a clip that loaded", o.Sound)
	case o.track != 0 && numbered(bank.music, uint32(o.track)) == nil:
		return fmt.Errorf("track %d is not in the bank; use what Bank.AddMusic returned for music that opened", o.track)
	case o.Voice == 0 && (o.verb == stop || o.verb >= setGain && o.verb <= move):
		return errors.New("the voice is 0, which names no sound; give Play a Voice and use that")
	case !o.Position.Finite() || !geom.Finite(o.angle): // before the gain and the like, which may come of it
		return fmt.Errorf("the position is %v and the angle %v; %w", o.Position, o.angle, errNowhere)
	case o.Bus >= Buses:
		return fmt.Errorf("there is no bus %d; they are numbered 0 to %d", o.Bus, Buses-1)
	case !(o.Gain <= MaxGain):
		return fmt.Errorf("the gain is %v dB; it must be a number up to %v (see Amplitude)", o.Gain, MaxGain)
	case !(o.Pitch >= -maxPitch && o.Pitch <= maxPitch):
		return fmt.Errorf("the pitch is %v semitones; it must be from -%d to %[2]d (see Speed)", o.Pitch, maxPitch)
	case !geom.Finite(o.Pan):
		return fmt.Errorf("the pan is %v; it must be from -1 to 1", o.Pan)
	case o.verb == play && !o.Spatial && o.Position != geom.Vec{}:
		return errors.New("it has a Position, which would be ignored; set Spatial too")
	case !(o.cutoff >= 0):
		return fmt.Errorf("the cutoff is %v Hz; it must be positive, or 0 for no filter", o.cutoff)
	case min(o.FadeIn, o.Delay) < 0 || max(o.FadeIn, o.Delay) > maxSpan:
		return fmt.Errorf("a delay, fade or ramp must be from 0 to %v", maxSpan)
	}
	if o.verb == playMusic {
		return o.route.check(o.Loop)
	}
	return o.Falloff.check()
}

func (f Falloff) check() error {
	if f == (Falloff{}) || f.Near > 0 && f.Far > f.Near {
		return nil
	}
	return fmt.Errorf("the falloff is from %v to %v; Near must be above 0, and Far above Near", f.Near, f.Far)
}
