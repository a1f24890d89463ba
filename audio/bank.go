package audio

// A Sound names a clip in a [Bank]. The zero Sound is none.
type Sound uint32

// A Track names a piece of music in a [Bank]. The zero Track is none.
type Track uint32

// A Bank numbers a program's clips and music, so that commands are plain values that can be recorded. Numbers
// follow the order of adding. The zero Bank is ready to use. Add only from the goroutine that gives the mixer its
// commands: with the stage, before the pipeline starts.
type Bank struct {
	clips []*Clip
	music []*Music
}

// Add returns the number by which commands play the clip.
func (b *Bank) Add(clip *Clip) Sound {
	b.clips = append(b.clips, clip)
	return Sound(len(b.clips))
}

// AddMusic returns the number by which commands play the music.
func (b *Bank) AddMusic(music *Music) Track {
	b.music = append(b.music, music)
	return Track(len(b.music))
}

// numbered is the item with the given number, from 1, or nil.
func numbered[T any](items []*T, number uint32) *T {
	if number == 0 || int64(number) > int64(len(items)) {
		return nil
	}
	return items[number-1]
}
