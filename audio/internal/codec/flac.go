package codec

import (
	"bufio"
	"bytes"
	"io"
	"math/bits"
	"strings"

	"github.com/mewkiz/flac"
	"github.com/mewkiz/flac/frame"
)

var flacHeaderCRC, flacBlockCRC = newCRC(8, 0x07), newCRC(16, 0x8005)

func openFLAC(in *bufio.Reader) (format, error) {
	stream, err := flac.New(in) // It adds no buffer to one that is there, so the blocks can be read from in.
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
		if f.frames > 0 && read >= f.frames || atFinalTag(in) {
			return nil, io.EOF
		}
		block, err := readFLACBlock(in)
		if err != nil {
			return nil, damaged(err)
		}
		samples = samples[:0]
		for i := range int(block.BlockSize) {
			for c := range f.channels {
				samples = append(samples, float32(block.Subframes[c].Samples[i])*scale)
			}
		}
		read += int64(block.BlockSize)
		return samples, nil
	}
	return f, nil
}

// readFLACBlock keeps the library from the rates of 24 and 176.4 kHz, at which it logs a line for each block. It
// is shown a header that names no rate. That spoils the block's checksum, so the true one is verified here.
func readFLACBlock(in *bufio.Reader) (*frame.Frame, error) {
	const longestHeader, rate176k, rate24k = 16, 2, 7
	start, _ := in.Peek(longestHeader)
	if len(start) < 5 || start[2]&15 != rate176k && start[2]&15 != rate24k {
		return frame.Parse(in)
	}
	size := 4 + max(1, bits.LeadingZeros8(^start[4])) + 1 // the fixed part, the block's number, the checksum
	if code := int(start[2] >> 4); code == 6 || code == 7 {
		size += code - 5 // the block's length
	}
	var original bytes.Buffer
	source, header := io.TeeReader(in, &original), make([]byte, size)
	if _, err := io.ReadFull(source, header); err != nil {
		return nil, err
	}
	header[2] &^= 15
	header[size-1] = byte(flacHeaderCRC.of(header[:size-1]))
	block, err := frame.Parse(io.MultiReader(bytes.NewReader(header), source))
	if err != nil && !strings.Contains(err.Error(), "CRC-16") {
		return nil, err
	}
	if flacBlockCRC.of(original.Bytes()) != 0 {
		return nil, errChecksum
	}
	return block, nil
}
