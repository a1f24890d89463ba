package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/jfreymuth/oggvorbis"
	"github.com/mewkiz/flac"
)

var errUnknownFormat = errors.New("it is not a WAV, Ogg Vorbis, FLAC or MP3 file; convert it to one of those")

func openVorbis(in *bufio.Reader) (format, error) {
	start, _ := in.Peek(64)
	_, header, isVorbis := bytes.Cut(start, []byte("\x01vorbis"))
	if len(start) == 64 && !isVorbis {
		return format{}, errors.New("it is an Ogg file that holds no Vorbis, perhaps Opus; convert it to Ogg Vorbis")
	}
	surround := len(header) > 4 && header[4] == 6
	reader, err := oggvorbis.NewReader(in)
	if err != nil && surround { // the library fails on the way that libvorbis couples six channels
		return format{}, errors.New("this 5.1 Ogg Vorbis cannot be decoded; export it as stereo, FLAC or WAV")
	}
	if err != nil {
		return format{}, damaged(err)
	}
	f := format{rate: reader.SampleRate(), channels: reader.Channels(), speakers: vorbisSpeakers[reader.Channels()]}
	samples := make([]float32, 2048*f.channels)
	f.next = func() ([]float32, error) {
		n, err := reader.Read(samples)
		if n > 0 && errors.Is(err, io.EOF) {
			err = nil
		}
		return samples[:n], damaged(err)
	}
	return f, nil
}

func openFLAC(in *bufio.Reader) (format, error) {
	stream, err := flac.New(in)
	if err != nil {
		return format{}, damaged(err)
	}
	info := stream.Info
	f := format{rate: int(info.SampleRate), channels: int(info.NChannels), frames: int64(info.NSamples)}
	f.speakers = speakersOf(0, f.channels)
	scale := 1 / float32(uint64(1)<<(info.BitsPerSample-1))
	var samples []float32
	var read int64
	f.next = func() ([]float32, error) {
		if f.frames > 0 && read >= f.frames { // a tag may follow
			return nil, io.EOF
		}
		frame, err := stream.ParseNext()
		if err != nil {
			return nil, damaged(err)
		}
		samples = samples[:0]
		for i := range int(frame.BlockSize) {
			for c := range f.channels {
				samples = append(samples, float32(frame.Subframes[c].Samples[i])*scale)
			}
		}
		read += int64(frame.BlockSize)
		return samples, nil
	}
	return f, nil
}
