package audio

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// rankOf orders sounds by importance: by priority, then loops, then the newest. A stopping sound has 0.
func rankOf(priority int8, loop bool, serial int64) int64 {
	rank := (int64(priority)-math.MinInt8)<<54 | serial
	if loop {
		rank |= 1 << 53
	}
	return rank
}

// placeOf is the index of the first voice whose rank is not lower.
func (e *engine) placeOf(rank int64) int {
	i, _ := slices.BinarySearchFunc(e.voices, rank, func(v *voice, rank int64) int { return cmp.Compare(v.rank, rank) })
	return i
}

func (e *engine) play(o *order) {
	if old := e.names.find(o.Voice); old != nil {
		e.stop(old, e.rampFrames(0))
	}
	if o.clip.frames == 0 {
		return
	}
	e.serial++
	rank := rankOf(o.Priority, o.Loop, e.serial)
	if len(e.voices) == e.config.Voices && !e.steal(rank) {
		e.stats.refused.Inc()
		return
	}
	v := e.newVoice(o, o.clip.rate, o.clip.channels)
	v.rank, v.cursor.Sinc = rank, e.config.Quality == High
	e.voices = slices.Insert(e.voices, e.placeOf(rank), v)
	e.stats.started.Inc()
}

// stop takes a voice's name and rank, and fades it out. It moves no voice that comes after v in its list.
func (e *engine) stop(v *voice, frames int64) {
	if v.clip != nil && !v.stopping() {
		from, to := e.placeOf(v.rank), e.placeOf(1)
		copy(e.voices[to+1:], e.voices[to:from])
		e.voices[to] = v
	}
	e.names.remove(v)
	v.stop(frames)
}

// steal frees the place of the least important voice, if that ranks below the newcomer.
func (e *engine) steal(rank int64) bool {
	victim := e.voices[0]
	// With no room for the victim to fade out in, the newcomer loses: to cut a sound off would click.
	if victim.rank > rank || victim.heard && len(e.stolen) == cap(e.stolen) {
		return false
	}
	if !victim.stopping() {
		e.stats.stolen.Inc()
	}
	e.stop(victim, e.rampFrames(0))
	e.voices = slices.Delete(e.voices, 0, 1)
	if victim.heard {
		e.stolen = append(e.stolen, victim)
	} else {
		e.release(victim)
	}
	return true
}

func (e *engine) playMusic(o *order) {
	if old := e.names.find(o.Voice); old != nil {
		e.stop(old, e.rampFrames(o.FadeIn))
	}
	for _, v := range e.music {
		e.stop(v, e.rampFrames(o.FadeIn))
	}
	if o.stream == nil {
		return
	}
	e.sweep(&e.music, func(v *voice) bool { return v.heard })
	if len(e.music) == maxMusic {
		e.release(e.music[0])
		e.music = slices.Delete(e.music, 0, 1)
	}
	v := e.newVoice(o, o.stream.music.rate, o.stream.music.channels)
	v.rank, v.cursor.Sinc = 1, true
	e.music = append(e.music, v)
	if len(e.music) == maxMusic { // hurry the oldest out, so that there is room for the next
		e.stop(e.music[0], e.rampFrames(0))
	}
}

func (e *engine) newVoice(o *order, rate, channels int) *voice {
	v := e.free[len(e.free)-1]
	e.free = e.free[:len(e.free)-1]
	v.start(o, rate, channels, &e.config, &e.listener)
	e.names.add(v)
	return v
}

func (e *engine) release(v *voice) {
	if v.stream != nil {
		v.stream.abandoned.Store(true)
	}
	e.names.remove(v)
	v.clip, v.stream = nil, nil
	e.free = append(e.free, v)
}

// sweep visits a list in order, and releases the voices that are not to be kept.
func (e *engine) sweep(list *[]*voice, keep func(*voice) bool) {
	kept := (*list)[:0]
	for _, v := range *list {
		if keep(v) {
			kept = append(kept, v)
		} else {
			e.release(v)
		}
	}
	*list = kept
}

// names finds voices by name. It chains them through voice.sameHash, since a map may allocate at any insertion.
type names struct {
	chains []*voice
	shift  int
}

func (n *names) init(voices int) {
	n.shift = bits.LeadingZeros64(uint64(voices))
	n.chains = make([]*voice, 1<<(64-n.shift))
}

// link is the pointer to the voice with that name, or the nil at the end of its chain.
func (n *names) link(name Voice) **voice {
	const goldenRatio = 0x9e3779b97f4a7c15
	link := &n.chains[name*goldenRatio>>n.shift]
	for *link != nil && (*link).name != name {
		link = &(*link).sameHash
	}
	return link
}

func (n *names) find(name Voice) *voice { return *n.link(name) }

func (n *names) add(v *voice) {
	if v.name != 0 {
		*n.link(v.name) = v
	}
}

func (n *names) remove(v *voice) {
	if v.name != 0 {
		*n.link(v.name) = v.sameHash
		v.name, v.sameHash = 0, nil
	}
}
