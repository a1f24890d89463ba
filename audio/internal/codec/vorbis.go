package codec

import (
	"errors"
	"io"
	"slices"

	"github.com/framerail/framerail/audio/internal/vorbis"
)

// A vorbisReader decodes the streams that a file has one after another, and trims each to what its pages declare.
type vorbisReader struct {
	stream   *oggStream
	decoder  *vorbis.Decoder
	position int64 // of the next frame, as the pages count; what comes before 0 is not played
	placed   bool
}

func openVorbis(stream *oggStream) (format, error) {
	r := &vorbisReader{stream: stream}
	if err := r.readHeaders(); err != nil {
		return format{}, err
	}
	return format{shape: r.shape(), next: r.next}, nil
}

func (r *vorbisReader) shape() shape {
	return shape{r.decoder.Rate, r.decoder.Channels, vorbisSpeakers[r.decoder.Channels]}
}

func (r *vorbisReader) readHeaders() (err error) {
	var headers [3][]byte
	for i := range headers {
		if headers[i], err = r.stream.packet(); err != nil {
			return unexpected(err)
		}
		headers[0] = slices.Clone(headers[0])
	}
	r.position, r.placed = 0, false
	r.decoder, err = vorbis.NewDecoder(headers[0], headers[2])
	return damaged(err)
}

func (r *vorbisReader) next(unwanted int64) (shape, []float32, error) {
	const twoBlocks = 2 * 4096
	s := r.stream
	for err := s.fill(); err != nil; err = s.fill() {
		if errors.Is(err, io.EOF) {
			if err = s.nextLink(); err == nil {
				err = r.readHeaders()
			}
		}
		if err != nil {
			return shape{}, nil, err
		}
	}
	last := s.page.is(oggLastPage)
	if !r.placed {
		// A stream that was cut from a longer one starts before or after 0. If it has just one page, that ends early instead.
		if length := int64(r.decoder.Length(s.packets...)); length > 0 && s.page.granule() != -1 {
			if r.position, r.placed = s.page.granule()-length, true; last {
				r.position = max(r.position, 0)
			}
		}
	}
	packet, err := s.packet()
	var samples []float32
	if unwanted > twoBlocks {
		samples = r.decoder.Pass(packet)
	} else if samples, err = r.decoder.Decode(packet); err != nil {
		return shape{}, nil, damaged(err)
	}
	channels := int64(r.decoder.Channels)
	frames := int64(len(samples)) / channels
	from, to := min(max(-r.position, 0), frames), frames
	if last && s.page.granule() != -1 {
		to = min(max(s.page.granule()-r.position, from), frames)
	}
	if r.position += frames; r.placed && len(s.packets) == 0 && r.position > 0 && s.page.granule() > 0 {
		r.position = s.page.granule() // so that a gap in the count does not move the end
	}
	return r.shape(), samples[from*channels : to*channels], err
}
