package codec

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/framerail/framerail/audio/internal/flac"
)

const flacMagic = "fLaC"

var flacHeaderCRC, flacFrameCRC = newCRC(8, 0x07), newCRC(16, 0x8005)

// A flacReader reads a FLAC file, or several joined end to end.
type flacReader struct {
	in          *bufio.Reader
	rate, depth int   // for frames that do not give their own
	left        int64 // of the frames that the file declares
	declared    bool
	begun       bool
	decoder     flac.Decoder
}

func openFLAC(in *bufio.Reader) (format, error) {
	r := &flacReader{in: in}
	if err := r.readMetadata(); err != nil {
		return format{}, err
	}
	// The frames are believed over the metadata, which is only their summary.
	first, err := r.header()
	if errors.Is(err, io.EOF) {
		first, err = flac.Header{Rate: r.rate, Channels: 1}, nil
	}
	return format{shape: shape{rate: first.Rate, channels: first.Channels}, frames: r.left, next: r.next}, err
}

func (r *flacReader) readMetadata() error {
	const streamInfo, streamInfoSize, lastBlock = 0, 34, 0x80
	if !startsWith(r.in, flacMagic) { // a recorded broadcast has none
		return nil
	}
	var head [4]byte
	_, err := r.in.Discard(len(flacMagic))
	for err == nil && head[0]&lastBlock == 0 {
		if _, err = io.ReadFull(r.in, head[:]); err != nil {
			break
		}
		if info, _ := r.in.Peek(streamInfoSize); head[0]&^lastBlock == streamInfo && len(info) == streamInfoSize {
			fields := binary.BigEndian.Uint64(info[10:])
			r.rate, r.depth, r.left = int(fields>>44), int(fields>>36&31)+1, int64(fields&(1<<36-1))
			r.declared = r.left > 0
		}
		_, err = r.in.Discard(int(binary.BigEndian.Uint32(head[:]) & (1<<24 - 1)))
	}
	return unexpected(err)
}

func flacHeaderAt(data []byte) (flac.Header, bool) {
	h, ok := flac.ParseHeader(data)
	return h, ok && flacHeaderCRC.of(data[:h.Size]) == 0
}

// header looks at the next frame. A file may end after any whole frame, since a tool that trims one without
// encoding it again leaves the length as it was.
func (r *flacReader) header() (flac.Header, error) {
	for {
		start, _ := r.in.Peek(flac.LongestHeader)
		if h, ok := flacHeaderAt(start); ok && cmp.Or(h.Depth, r.depth) > 0 {
			h.Rate, h.Depth = cmp.Or(h.Rate, r.rate), cmp.Or(h.Depth, r.depth)
			return h, nil
		}
		short := len(start) < flac.LongestHeader
		if err := skipTags(r.in); err != nil {
			return flac.Header{}, err
		}
		_, err := r.in.Peek(1)
		switch ended := errors.Is(err, io.EOF); {
		case err != nil && !ended:
			return flac.Header{}, err
		case r.left > 0 && (ended && !r.begun || short && !ended):
			return flac.Header{}, errCutShort
		case startsWith(r.in, flacMagic):
			if err := r.readMetadata(); err != nil {
				return flac.Header{}, err
			}
		case ended || r.declared && r.left <= 0:
			return flac.Header{}, io.EOF
		default:
			return flac.Header{}, damaged(errors.New("a FLAC frame is missing"))
		}
	}
}

func (r *flacReader) next(int64) (shape, []float32, error) {
	const largestFrame = 1 << 24
	h, err := r.header()
	if err != nil {
		return shape{}, nil, err
	}
	// A frame does not give its size. Few are larger than their samples would be.
	for most := h.Length*h.Channels*(h.Depth+1)/8 + 64; ; most *= 2 {
		if r.in.Size() < 2*most {
			r.in = bufio.NewReaderSize(r.in, 4*most)
		}
		data, readErr := r.in.Peek(most)
		samples, size, err := r.decoder.Decode(h, data)
		switch overran := errors.Is(err, io.ErrUnexpectedEOF); {
		case overran && readErr != nil:
			return shape{}, nil, unexpected(readErr)
		case overran && most < largestFrame:
			continue
		case err != nil:
			return shape{}, nil, damaged(err)
		case flacFrameCRC.of(data[:size]) != 0:
			return shape{}, nil, damaged(errChecksum)
		}
		r.left, r.begun = r.left-int64(h.Length), true
		_, err = r.in.Discard(size)
		return shape{h.Rate, h.Channels, speakersOf(0, h.Channels)}, samples, err
	}
}

// findFLAC passes what comes before the first whole frame of a recorded broadcast, and reports whether there is one.
func findFLAC(in *bufio.Reader) bool {
	const attempts = 4
	start, _ := in.Peek(in.Size())
	var decoder flac.Decoder
	for at, tried := 0, 0; at < len(start) && tried < attempts; at++ {
		if h, ok := flacHeaderAt(start[at:]); ok && h.Depth > 0 && h.Rate > 0 {
			if _, size, err := decoder.Decode(h, start[at:]); err == nil && flacFrameCRC.of(start[at:][:size]) == 0 {
				_, err := in.Discard(at)
				return err == nil
			}
			tried++
		}
	}
	return false
}
