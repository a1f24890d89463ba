package audio

// Invariants of a stream:
//   - Its feeder goroutine alone decodes and pushes, and the mixing side alone pops.
//   - The feeder sets err before ended, and pushes nothing after ended.
//   - The feeder returns when the file ends, the stream is abandoned or the mixer closes.
//   - A live mix touches only the ring and the atomics. Only Mix uses the channels, to wait for the feeder.

import (
	"fmt"
	"io/fs"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/audio/internal/codec"
	"github.com/framerail/framerail/audio/internal/resample"
	"github.com/framerail/framerail/eventbus"
)

// Music is a file that is decoded while it plays, so that its length costs no memory. It is opened anew each time.
type Music struct {
	fsys           fs.FS
	name           string
	rate, channels int
}

// OpenMusic checks the header of a WAV, Ogg Vorbis, FLAC or MP3 file. It keeps nothing open.
func OpenMusic(path string) (*Music, error) { return OpenMusicFS(hostFS{}, path) }

// OpenMusicFS is [OpenMusic] from a file system, such as an embed.FS.
func OpenMusicFS(fsys fs.FS, name string) (*Music, error) {
	m := &Music{fsys: fsys, name: name}
	err := m.decode(func(d *codec.Decoder) error {
		m.rate, m.channels = d.Rate, d.Channels
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// decode keeps the file open while use runs.
func (m *Music) decode(use func(*codec.Decoder) error) error {
	file, err := m.fsys.Open(m.name)
	if err != nil {
		return fmt.Errorf("audio: %w", err)
	}
	defer file.Close()
	decoder, err := codec.Open(file)
	if err == nil {
		err = use(decoder)
	}
	if err != nil {
		return fileError(m.name, err)
	}
	return nil
}

// A stream is one playing of a piece of music.
type stream struct {
	music *Music
	route route
	loop  bool

	ring             *eventbus.SPSC[float32]
	hungry, fed      chan struct{}
	closed           <-chan struct{}
	abandoned, ended atomic.Bool
	err              error

	// The mixing side keeps the samples around the cursor side by side.
	recent []float32
	first  int64 // the frame at recent[0]
	length int64 // in frames; -1 until the end has been popped
}

func newStream(music *Music, route route, loop bool, closed <-chan struct{}) *stream {
	history := resample.MaxReach * music.channels
	return &stream{
		music: music, route: route, loop: loop, closed: closed,
		ring:   eventbus.NewSPSC[float32]((music.rate + resample.MaxWindow) * music.channels),
		hungry: make(chan struct{}, 1), fed: make(chan struct{}, 1),
		recent: make([]float32, history, history+2*resample.MaxWindow*music.channels),
		first:  -resample.MaxReach, length: -1,
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// window returns count frames from first, with silence past the end. If they are not decoded yet, it waits or
// returns nil. It keeps enough before them for the longest filter, since a change of pitch may call for that.
func (s *stream) window(first int64, count int, wait bool) []float32 {
	channels := s.music.channels
	if int(first-s.first+int64(count))*channels > cap(s.recent) {
		stale := int(first-s.first) - resample.MaxReach
		s.recent = s.recent[:copy(s.recent, s.recent[stale*channels:])]
		s.first += int64(stale)
	}
	start := int(first-s.first) * channels
	for end := start + count*channels; len(s.recent) < end; {
		have, ended := len(s.recent), s.ended.Load()
		s.recent = s.recent[:have+s.ring.PopBatch(s.recent[have:end])]
		switch have = len(s.recent); {
		case have == end:
		case ended:
			if s.length < 0 {
				s.length = s.first + int64(have/channels)
			}
			s.recent = s.recent[:end]
			clear(s.recent[have:])
		case !wait:
			return nil
		default:
			signal(s.hungry)
			<-s.fed
		}
	}
	return s.recent[start:]
}

func (s *stream) exhausted(c *resample.Cursor) bool { return s.length >= 0 && passed(c, s.length) }
