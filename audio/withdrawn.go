package audio

import "time"

const (
	cutFade = 15 * time.Millisecond
	// Voices from here up are those that a stage gives to sounds with no name.
	ownVoices Voice = 0xffff << 48
)

// recentPlays lets a stage cut a sound that a netplay rollback has withdrawn.
type recentPlays struct {
	plays [128]Play // with their voices, in a ring
	count uint64
}

// name gives a sound a voice, if it has none.
func (r *recentPlays) name(p Play) Play {
	if p.Voice == 0 {
		p.Voice = ownVoices + Voice(r.count)
		r.plays[r.count%uint64(len(r.plays))] = p
		r.count++
	}
	return p
}

// cut returns the command that ends the newest sound like p.
func (r *recentPlays) cut(p Play) (_ Stop, found bool) {
	if p.Voice != 0 {
		return Stop{Voice: p.Voice, Fade: cutFade}, true
	}
	for back := range min(r.count, uint64(len(r.plays))) {
		played := &r.plays[(r.count-1-back)%uint64(len(r.plays))]
		if p.Voice = played.Voice; p == *played && p.Voice != 0 {
			*played = Play{}
			return Stop{Voice: p.Voice, Fade: cutFade}, true
		}
	}
	return Stop{}, false
}
