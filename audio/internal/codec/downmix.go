package codec

import (
	"math"
	"slices"
)

// A speaker is a channel's share in the left and the right of a stereo mix.
type speaker [2]float32

const halfPower = math.Sqrt2 / 2

// The shares are those of ITU-R BS.775, which leaves out the low-frequency channel.
var (
	left      = speaker{1, 0}
	right     = speaker{0, 1}
	centre    = speaker{halfPower, halfPower}
	bass      = speaker{}
	rearLeft  = speaker{halfPower, 0}
	rearRight = speaker{0, halfPower}
	rear      = speaker{0.5, 0.5}
)

// maskSpeakers has the speaker for each bit of a WAV file's channel mask.
var maskSpeakers = []speaker{left, right, centre, bass, rearLeft, rearRight, left, right, rear, rearLeft, rearRight}

// usualMasks has, by channel count, FLAC's layouts, which are also those of a WAV file with no mask.
var usualMasks = map[int]uint32{3: 0x7, 4: 0x33, 5: 0x37, 6: 0x3f, 7: 0x70f, 8: 0x63f}

var vorbisSpeakers = map[int][]speaker{
	3: {left, centre, right},
	4: {left, right, rearLeft, rearRight},
	5: {left, centre, right, rearLeft, rearRight},
	6: {left, centre, right, rearLeft, rearRight, bass},
	7: {left, centre, right, rearLeft, rearRight, rear, bass},
	8: {left, centre, right, rearLeft, rearRight, rearLeft, rearRight, bass},
}

func speakersOf(mask uint32, channels int) (speakers []speaker) {
	if channels <= 2 {
		return nil
	}
	if mask == 0 {
		mask = usualMasks[channels]
	}
	for bit, s := range maskSpeakers {
		if mask>>bit&1 != 0 {
			speakers = append(speakers, s)
		}
	}
	return speakers
}

// Widen puts mono samples on both sides, in place if there is room.
func Widen(mono []float32) []float32 {
	stereo := slices.Grow(mono, len(mono))[:2*len(mono)]
	for i := len(stereo) - 1; i > 0; i-- {
		stereo[i] = stereo[i/2]
	}
	return stereo
}

// Narrow turns stereo into the mean of its sides, in place.
func Narrow(stereo []float32) []float32 {
	for i := range len(stereo) / 2 {
		stereo[i] = (stereo[2*i] + stereo[2*i+1]) / 2
	}
	return stereo[:len(stereo)/2]
}

// downmix folds more than two channels to stereo, in place. A channel with no known speaker goes to both sides.
func downmix(samples []float32, channels int, speakers []speaker) []float32 {
	if channels <= 2 {
		return samples
	}
	frames := len(samples) / channels
	for i := range frames {
		var l, r float32
		for c, x := range samples[i*channels : (i+1)*channels] {
			share := rear
			if c < len(speakers) {
				share = speakers[c]
			}
			l, r = l+float32(x*share[0]), r+float32(x*share[1])
		}
		samples[2*i], samples[2*i+1] = l, r
	}
	return samples[:2*frames]
}
