package audio

import (
	"slices"
	"time"
)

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

// loop is a looping sound, and the Time of the frame that started it.
type loop struct {
	voice Voice
	at    time.Duration
}

// noteLoop remembers at least as many as can play at once.
func (s *Stage) noteLoop(p *Play, at time.Duration) {
	const remembered = 4096
	if !p.Loop {
		return
	}
	if len(s.loops) == 2*remembered {
		s.loops = slices.Delete(s.loops, 0, remembered)
	}
	s.loops = append(s.loops, loop{p.Voice, at})
}

// endLoopsFrom stops those that a restore has undone, since the frames that would stop them may never run.
func (s *Stage) endLoopsFrom(at time.Duration) (err error) {
	for last := len(s.loops) - 1; last >= 0 && s.loops[last].at >= at && err == nil; last-- {
		err, s.loops = s.give(at+s.shift, Stop{Voice: s.loops[last].voice, Fade: cutFade}), s.loops[:last]
	}
	return err
}
