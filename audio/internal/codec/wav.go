package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// WAV is read here, since beep's reader takes neither 32-bit nor floating-point files.

const (
	tagPCM        = 1
	tagFloat      = 3
	tagALaw       = 6
	tagMuLaw      = 7
	tagExtensible = 0xfffe

	wavBatch = 4096 // frames
)

// isPlaceholder reports whether a size is the 2 or 4 GiB, or thereabouts, that a tool leaves when it writes to a pipe
// and cannot go back. Other such tools leave 0.
func isPlaceholder(size int64) bool {
	const leeway = 1 << 16
	return size >= 1<<31-leeway && size <= 1<<31+leeway || size >= 1<<32-leeway
}

type wavHeader struct {
	order                      binary.ByteOrder
	tag, channels, rate, width int // width is the bytes in one sample
	mask                       uint32
	size                       int64 // of the samples, in bytes; -1 if they run to the end of the file
}

func readWAVHeader(in *bufio.Reader) (h wavHeader, err error) {
	var head [12]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return h, err
	}
	if string(head[8:]) != "WAVE" {
		return h, errUnknownFormat
	}
	h.order, h.size = binary.LittleEndian, -1
	if string(head[:4]) == "RIFX" {
		h.order = binary.BigEndian
	}
	riffSize, offset := int64(h.order.Uint32(head[4:])), int64(4)
	for {
		if _, err := io.ReadFull(in, head[:8]); err != nil {
			return h, err
		}
		size := int64(h.order.Uint32(head[4:]))
		offset += 8
		body, _ := in.Peek(int(min(size, 40)))
		switch name := string(head[:4]); {
		case name == "fmt " && len(body) >= 16:
			h.readFormat(body)
		case name == "ds64" && len(body) >= 16 && int64(h.order.Uint64(body[8:])) > 0:
			h.size = int64(h.order.Uint64(body[8:]))
		case name == "data" && h.channels == 0:
			return h, damaged(errors.New("no format comes before the samples"))
		case name == "data":
			// An empty chunk is truly empty if the file's own size says that other chunks follow.
			if !isPlaceholder(size) && (size > 0 || riffSize > offset && !isPlaceholder(riffSize)) {
				h.size = size
			}
			return h, nil
		}
		size += size & 1
		offset += size
		if _, err := io.CopyN(io.Discard, in, size); err != nil {
			return h, err
		}
	}
}

func (h *wavHeader) readFormat(body []byte) {
	h.tag, h.channels = int(h.order.Uint16(body)), int(h.order.Uint16(body[2:]))
	h.rate, h.width = int(h.order.Uint32(body[4:])), int(h.order.Uint16(body[12:]))/max(h.channels, 1)
	if h.tag == tagExtensible && len(body) >= 26 {
		h.mask, h.tag = h.order.Uint32(body[20:]), int(h.order.Uint16(body[24:]))
	}
}

var le = binary.LittleEndian

// converter returns what turns little-endian samples into floats, or nil.
func (h *wavHeader) converter() func(out []float32, raw []byte) {
	return map[[2]int]func([]float32, []byte){
		{tagPCM, 1}: func(out []float32, raw []byte) {
			each(out, raw, 1, func(b []byte) float32 { return (float32(b[0]) - 128) / (1 << 7) })
		},
		{tagPCM, 2}: func(out []float32, raw []byte) {
			each(out, raw, 2, func(b []byte) float32 { return float32(int16(le.Uint16(b))) / (1 << 15) })
		},
		{tagPCM, 3}: func(out []float32, raw []byte) {
			each(out, raw, 3, func(b []byte) float32 { return float32(int32(int8(b[2]))<<16|int32(b[1])<<8|int32(b[0])) / (1 << 23) })
		},
		{tagPCM, 4}: func(out []float32, raw []byte) {
			each(out, raw, 4, func(b []byte) float32 { return float32(int32(le.Uint32(b))) / (1 << 31) })
		},
		{tagFloat, 4}: func(out []float32, raw []byte) {
			each(out, raw, 4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) })
		},
		{tagFloat, 8}: func(out []float32, raw []byte) {
			each(out, raw, 8, func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) })
		},
		{tagALaw, 1}:  func(out []float32, raw []byte) { each(out, raw, 1, aLaw) },
		{tagMuLaw, 1}: func(out []float32, raw []byte) { each(out, raw, 1, muLaw) },
	}[[2]int{h.tag, h.width}]
}

// each is small enough to be inlined, along with its function.
func each(out []float32, raw []byte, width int, convert func([]byte) float32) {
	for i := range out {
		out[i] = convert(raw[i*width : (i+1)*width])
	}
}

func openWAV(in *bufio.Reader) (format, error) {
	h, err := readWAVHeader(in)
	if err != nil {
		return format{}, err
	}
	convert := h.converter()
	if convert == nil {
		return format{}, fmt.Errorf("its WAV encoding (tag %#x) is not supported; export it as PCM or float", h.tag)
	}
	f := format{shape: shape{h.rate, h.channels, speakersOf(h.mask, h.channels)}}
	frameSize := h.channels * h.width
	var data io.Reader = in
	if h.size >= 0 {
		data, f.frames = io.LimitReader(in, h.size), h.size/int64(frameSize)
	}
	raw := make([]byte, wavBatch*min(h.channels, maxChannels)*h.width)
	samples := make([]float32, len(raw)/h.width)
	var read int64
	f.next = func(unwanted int64) (shape, []float32, error) {
		n, err := io.ReadFull(data, raw)
		if read += int64(n / frameSize); errors.Is(err, io.EOF) && read < f.frames {
			return f.shape, nil, errCutShort
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return f.shape, nil, err
		}
		out := samples[:n/frameSize*h.channels]
		if unwanted >= wavBatch {
			return f.shape, out, nil
		}
		if h.order == binary.BigEndian {
			for sample := range slices.Chunk(raw, h.width) {
				slices.Reverse(sample)
			}
		}
		convert(out, raw)
		return f.shape, out, nil
	}
	return f, nil
}

// aLaw and muLaw expand the two codes of ITU-T G.711.
func aLaw(b []byte) float32 {
	code := b[0] ^ 0x55
	magnitude := int(code&15)<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		magnitude = (magnitude + 256) << (exponent - 1)
	}
	return float32(magnitude*(int(code>>7)*2-1)) / (1 << 15)
}

func muLaw(b []byte) float32 {
	code := ^b[0]
	magnitude := (int(code&15)<<3+132)<<(code>>4&7) - 132
	return float32(magnitude*(1-int(code>>7)*2)) / (1 << 15)
}
