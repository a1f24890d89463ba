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
	oggMagic                                        = "OggS"
	oggFlagsAt, oggSerialAt, oggCRCAt, oggHeadSize  = 5, 14, 22, 27
	oggFirstPage, oggLastPage, oggContinuingSegment = 2, 4, 255
)

var oggCRC = newCRC(32, 0x04c11db7)

type oggPage []byte

func (p oggPage) serial() uint32    { return binary.LittleEndian.Uint32(p[oggSerialAt:]) }
func (p oggPage) is(flag byte) bool { return p[oggFlagsAt]&flag != 0 }
func (p oggPage) sizes() []byte     { return p[oggHeadSize:][:p[oggHeadSize-1]] }
func (p oggPage) body() []byte      { return p[oggHeadSize+len(p.sizes()):] }

// seal sets the checksum, and reports whether it was right before.
func (p oggPage) seal() bool {
	was := binary.LittleEndian.Uint32(p[oggCRCAt:])
	clear(p[oggCRCAt:][:4])
	sum := oggCRC.of(p)
	binary.LittleEndian.PutUint32(p[oggCRCAt:], sum)
	return sum == was
}

// pageOf returns a page that holds one header packet.
func pageOf(packet []byte) (oggPage, error) {
	whole := len(packet) / oggContinuingSegment
	if whole >= 255 {
		return nil, damaged(errors.New("a header is too long"))
	}
	page := oggPage(append([]byte(oggMagic), make([]byte, oggHeadSize-len(oggMagic))...))
	page[oggHeadSize-1] = byte(whole + 1)
	page = slices.Concat(page, bytes.Repeat([]byte{oggContinuingSegment}, whole), []byte{byte(len(packet) % oggContinuingSegment)}, packet)
	page.seal()
	return page, nil
}

// An oggStream reads the pages of one Vorbis stream, and passes over those of others, such as a cover picture.
// It ends with that stream, which the library does not, and it is an error if the file ends first.
type oggStream struct {
	in     *bufio.Reader
	serial uint32
	ended  bool
	page   oggPage
	unread []byte
}

var errNoVorbis = errors.New("it is an Ogg file that holds no Vorbis, perhaps Opus; convert it to Ogg Vorbis")

// openOggStream returns the three header packets of the next Vorbis stream, and leaves its sound to be read.
func openOggStream(in *bufio.Reader) (s *oggStream, headers [3][]byte, err error) {
	s = &oggStream{in: in}
	for started := false; !started; {
		if err := s.readPage(); err != nil {
			return nil, headers, err
		}
		if !s.page.is(oggFirstPage) {
			return nil, headers, errNoVorbis
		}
		s.serial, started = s.page.serial(), bytes.HasPrefix(s.page.body(), []byte("\x01vorbis"))
	}
	for count := 0; ; {
		if !s.page.seal() {
			return nil, headers, damaged(errChecksum)
		}
		body := s.page.body()
		for i, size := range s.page.sizes() {
			if count == len(headers) { // Old encoders start the sound on the headers' last page.
				s.unread = s.page.from(i, body)
				break
			}
			headers[count], body = append(headers[count], body[:size]...), body[size:]
			if size != oggContinuingSegment {
				count++
			}
		}
		if count == len(headers) {
			return s, headers, nil
		}
		if err := s.readOwnPage(); err != nil {
			return nil, headers, err
		}
	}
}

// from returns a page with the segments of p from the given one on, which make up body.
func (p oggPage) from(segment int, body []byte) oggPage {
	rest := slices.Concat(p[:oggHeadSize], p.sizes()[segment:], body)
	rest[oggHeadSize-1] -= byte(segment)
	rest.seal()
	return rest
}

func (s *oggStream) readPage() error {
	s.page = s.page[:0]
	more := func(n int) error {
		s.page = slices.Grow(s.page, n)[:len(s.page)+n]
		_, err := io.ReadFull(s.in, s.page[len(s.page)-n:])
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	if err := more(oggHeadSize); err != nil {
		return err
	}
	if !bytes.HasPrefix(s.page, []byte(oggMagic)) {
		return errors.New("an Ogg page is missing")
	}
	if err := more(int(s.page[oggHeadSize-1])); err != nil {
		return err
	}
	size := 0
	for _, segment := range s.page.sizes() {
		size += int(segment)
	}
	return more(size)
}

func (s *oggStream) readOwnPage() error {
	for !s.ended {
		if err := s.readPage(); err != nil {
			return err
		}
		if s.page.serial() == s.serial {
			if s.ended = s.page.is(oggLastPage); len(s.page.sizes()) > 0 {
				return nil
			}
		}
	}
	return io.EOF
}

func (s *oggStream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if err := s.readOwnPage(); err != nil {
			return 0, err
		}
		s.unread = s.page
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// skipToNextLink reports whether another stream is chained after this one, which has ended.
func (s *oggStream) skipToNextLink() bool {
	for {
		head, _ := s.in.Peek(oggHeadSize)
		if len(head) < oggHeadSize || !bytes.HasPrefix(head, []byte(oggMagic)) { // a tag, perhaps
			return false
		}
		if oggPage(head).is(oggFirstPage) {
			return true
		}
		if s.readPage() != nil {
			return false
		}
	}
}
