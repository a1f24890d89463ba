package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/jfreymuth/oggvorbis"
)

// noComments stands in for a file's own, which may hold a large picture.
const noComments = "\x03vorbis\x00\x00\x00\x00\x00\x00\x00\x00\x01"

// openVorbisLink starts on one of the streams that a file has one after another.
func openVorbisLink(in *bufio.Reader) (*oggStream, *oggvorbis.Reader, error) {
	stream, headers, err := openOggStream(in)
	if err != nil {
		return nil, nil, err
	}
	var pages bytes.Buffer
	for _, packet := range [][]byte{headers[0], []byte(noComments), padEmptyFloors(headers[2])} {
		page, err := pageOf(packet)
		if err != nil {
			return nil, nil, err
		}
		pages.Write(page)
	}
	reader, err := oggvorbis.NewReader(io.MultiReader(&pages, stream))
	return stream, reader, damaged(err)
}

func openVorbis(in *bufio.Reader) (format, error) {
	stream, reader, err := openVorbisLink(in)
	if err != nil {
		return format{}, err
	}
	f := format{rate: reader.SampleRate(), channels: reader.Channels(), speakers: vorbisSpeakers[reader.Channels()]}
	samples := make([]float32, 2048*f.channels)
	f.next = func() ([]float32, error) {
		n, err := reader.Read(samples)
		switch {
		case !errors.Is(err, io.EOF):
			return samples[:n], damaged(err)
		case n > 0:
			return samples[:n], nil
		case !stream.skipToNextLink():
			return nil, io.EOF
		}
		if stream, reader, err = openVorbisLink(in); err == nil && (reader.SampleRate() != f.rate || reader.Channels() != f.channels) {
			err = errMixedParts
		}
		return nil, err
	}
	return f, nil
}
