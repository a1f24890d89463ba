package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// The layout of an Ogg page: a head, a table of segment sizes, and the segments.
const (
	oggMagic                                = "OggS"
	oggFlagsAt, oggGranuleAt, oggSerialAt   = 5, 6, 14
	oggCRCAt, oggHeadSize                   = 22, 27
	oggContinued, oggFirstPage, oggLastPage = 1, 2, 4
	oggFullSegment                          = 255

	// longestPacket is far more than sound needs. The rest is dropped of a longer one, such as a picture.
	longestPacket = 1 << 24
)

var (
	oggCRC        = newCRC(32, 0x04c11db7)
	errUnknownOgg = errors.New("it is an Ogg file that holds neither Vorbis nor FLAC, perhaps Opus; convert it to Ogg Vorbis")
)

type oggPage []byte

func (p oggPage) serial() uint32    { return binary.LittleEndian.Uint32(p[oggSerialAt:]) }
func (p oggPage) is(flag byte) bool { return p[oggFlagsAt]&flag != 0 }
func (p oggPage) sizes() []byte     { return p[oggHeadSize:][:p[oggHeadSize-1]] }
func (p oggPage) body() []byte      { return p[oggHeadSize+len(p.sizes()):] }

// granule is the number of frames up to the end of the last packet that ends in the page.
func (p oggPage) granule() int64 { return int64(binary.LittleEndian.Uint64(p[oggGranuleAt:])) }

// An oggStream reads the packets of one stream of sound, and passes over the pages of others, such as a cover
// picture. It is an error if the file ends before the stream does.
type oggStream struct {
	in      *bufio.Reader
	serial  uint32
	page    oggPage
	packets [][]byte // those that end in the page and are unread
	partial []byte
}

const vorbisSignature, oggFLACSignature = "\x01vorbis", "\x7fFLAC"

func openOgg(in *bufio.Reader) (format, error) {
	s := &oggStream{in: in}
	if err := s.start(); err != nil {
		return format{}, err
	}
	if bytes.HasPrefix(s.page.body(), []byte(oggFLACSignature)) {
		return openFLAC(bufio.NewReader(&oggFLAC{stream: s}))
	}
	return openVorbis(s)
}

// start finds the first page of the sound, among the first pages of the streams that run side by side.
func (s *oggStream) start() error {
	for {
		if err := s.readPage(); err != nil {
			return err
		}
		if !s.page.is(oggFirstPage) {
			return errUnknownOgg
		}
		if body := s.page.body(); bytes.HasPrefix(body, []byte(vorbisSignature)) || bytes.HasPrefix(body, []byte(oggFLACSignature)) {
			s.serial = s.page.serial()
			s.split()
			return nil
		}
	}
}

func (s *oggStream) readPage() error {
	s.page = s.page[:0]
	more := func(n int) error {
		s.page = slices.Grow(s.page, n)[:len(s.page)+n]
		_, err := io.ReadFull(s.in, s.page[len(s.page)-n:])
		return unexpected(err)
	}
	if err := more(oggHeadSize); err != nil {
		return err
	}
	if !bytes.HasPrefix(s.page, []byte(oggMagic)) {
		return damaged(errors.New("an Ogg page is missing"))
	}
	if err := more(int(s.page[oggHeadSize-1])); err != nil {
		return err
	}
	size := 0
	for _, segment := range s.page.sizes() {
		size += int(segment)
	}
	if err := more(size); err != nil {
		return err
	}
	sum := binary.LittleEndian.Uint32(s.page[oggCRCAt:])
	if clear(s.page[oggCRCAt:][:4]); oggCRC.of(s.page) != sum {
		return damaged(errChecksum)
	}
	return nil
}

// split cuts the page into packets.
func (s *oggStream) split() {
	// A stream that was cut from a longer one may start in the middle of a packet.
	orphan := s.page.is(oggContinued) && s.partial == nil
	body, size := s.page.body(), 0
	s.packets = nil
	for _, segment := range s.page.sizes() {
		if size += int(segment); segment == oggFullSegment {
			continue
		}
		if packet := body[:size]; s.partial != nil {
			s.packets = append(s.packets, append(s.partial, packet...))
		} else if !orphan {
			s.packets = append(s.packets, packet)
		}
		body, size, s.partial, orphan = body[size:], 0, nil, false
	}
	if size > 0 && !orphan && len(s.partial) < longestPacket {
		s.partial = append(s.partial, body...)
	}
}

// fill reads on until there are packets, or returns io.EOF at the end of the stream.
func (s *oggStream) fill() error {
	for len(s.packets) == 0 {
		if s.page.serial() == s.serial && s.page.is(oggLastPage) {
			return io.EOF
		}
		if err := s.readPage(); err != nil {
			return err
		}
		if s.page.serial() == s.serial {
			s.split()
		}
	}
	return nil
}

// packet is valid until the next call.
func (s *oggStream) packet() ([]byte, error) {
	if err := s.fill(); err != nil {
		return nil, err
	}
	packet := s.packets[0]
	s.packets = s.packets[1:]
	return packet, nil
}

// nextLink starts on the stream that is chained after this one, which has ended, or returns io.EOF.
func (s *oggStream) nextLink() error {
	for {
		if err := skipTags(s.in); err != nil {
			return err
		}
		head, _ := s.in.Peek(oggHeadSize)
		if len(head) < oggHeadSize || !bytes.HasPrefix(head, []byte(oggMagic)) {
			return io.EOF
		}
		if oggPage(head).is(oggFirstPage) {
			s.partial = nil
			return s.start()
		}
		if s.readPage() != nil {
			return io.EOF
		}
	}
}

// oggFLAC reads FLAC in Ogg as a plain FLAC file, which is what its packets make up after a short prefix.
type oggFLAC struct {
	stream *oggStream
	unread []byte
	err    error // kept, since a bufio.Reader reports an error only once
}

func (o *oggFLAC) Read(p []byte) (int, error) {
	const prefix = len(oggFLACSignature) + 4
	for len(o.unread) == 0 && o.err == nil {
		if o.unread, o.err = o.stream.packet(); errors.Is(o.err, io.EOF) {
			o.err = o.stream.nextLink()
		} else if o.err == nil && o.stream.page.is(oggFirstPage) {
			o.unread = o.unread[min(prefix, len(o.unread)):]
		}
	}
	n := copy(p, o.unread)
	o.unread = o.unread[n:]
	return n, o.err
}
