package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Format is the version of the file format that this package writes.
const Format = 2

// MaxFrameSize is the most bytes that a frame's inputs, or its results, may take.
const MaxFrameSize = 64 << 20

// Errors from a Reader wrap one of these, or the error of the underlying reader.
var (
	ErrForeign = errors.New("not a Framerail journal")
	ErrNewer   = errors.New("the journal's format is newer than this program")
	ErrDamaged = errors.New("the journal is damaged")
	ErrCut     = errors.New("the journal was cut short")
)

const (
	// magic is changed by anything that treats the file as text.
	magic        = "\x89FRJ\r\n\x1a\n"
	preambleSize = len(magic) + 4

	blockHeadSize = 24
	// blockTarget is small enough to stay in cache, and large enough to pay for a wake-up.
	blockTarget  = 256 << 10
	maxBlockSize = MaxFrameSize + blockTarget
	// maxJSONSize limits the header and the ending, which grow when parsed.
	maxJSONSize = 4 << 20
)

type blockKind byte

const (
	headerBlock blockKind = 'H'
	framesBlock blockKind = 'F'
	endingBlock blockKind = 'E'
	keyBlock    blockKind = 'K'
	stateBlock  blockKind = 'S'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// outgoing is a compressed block, with room for its head.
type outgoing struct {
	bytes             []byte
	rawSize, checksum uint32
}

// Frames are compressed with S2, which keeps up with any producer. State is most of an ordinary journal
// and comes seldom, so it is worth Zstandard, and a coder of its own that no idle journal has to keep.
func compressState(dst, raw []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), // Only a wrong option fails.
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
	return encoder.EncodeAll(raw, dst)
}

// decompressState fails if dst has too little room.
func decompressState(dst, stored []byte) ([]byte, error) {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxJSONSize), zstd.WithDecodeAllCapLimit(true))
	defer decoder.Close()
	return decoder.DecodeAll(stored, dst)
}

// maxStoredSize is more than either compressor can make of so many bytes.
func maxStoredSize(rawSize int) int { return s2.MaxEncodedLen(rawSize) + rawSize/1024 + 64 }

func (b *outgoing) compress(kind blockKind, raw []byte) {
	b.bytes = slices.Grow(b.bytes[:0], blockHeadSize+maxStoredSize(len(raw)))[:blockHeadSize]
	if kind == stateBlock {
		b.bytes = compressState(b.bytes, raw)
	} else {
		b.bytes = b.bytes[:blockHeadSize+len(s2.Encode(b.bytes[blockHeadSize:cap(b.bytes)], raw))]
	}
	b.rawSize, b.checksum = uint32(len(raw)), checksum(b.bytes[blockHeadSize:])
}

// A blockWriter numbers blocks and writes them.
type blockWriter struct {
	out      io.Writer
	sequence uint32
	offset   int64
}

func (w *blockWriter) writePreamble() error {
	w.offset = int64(preambleSize)
	_, err := w.out.Write(binary.LittleEndian.AppendUint32([]byte(magic), Format))
	return err
}

func (w *blockWriter) write(kind blockKind, b *outgoing) error {
	head := b.bytes[:0]
	for _, field := range [...]uint32{uint32(kind), w.sequence, b.rawSize, uint32(len(b.bytes) - blockHeadSize), b.checksum} {
		head = binary.LittleEndian.AppendUint32(head, field)
	}
	binary.LittleEndian.PutUint32(b.bytes[len(head):], checksum(head))
	w.sequence, w.offset = w.sequence+1, w.offset+int64(len(b.bytes))
	_, err := w.out.Write(b.bytes)
	return err
}

func (w *blockWriter) writeRaw(kind blockKind, raw []byte) error {
	var b outgoing
	b.compress(kind, raw)
	return w.write(kind, &b)
}

// readStored reads back a block that this process has written.
func readStored(in io.Reader) (kind blockKind, b outgoing, err error) {
	var head [blockHeadSize / 4]uint32
	if err := binary.Read(in, binary.LittleEndian, &head); err != nil {
		return 0, b, err
	}
	b = outgoing{make([]byte, blockHeadSize+int(head[3])), head[2], head[4]}
	_, err = io.ReadFull(in, b.bytes[blockHeadSize:])
	return blockKind(head[0]), b, err
}

// incoming is a block that has been read.
type incoming struct {
	kind              blockKind
	offset, end       int64 // in the file
	sequence          uint32
	rawSize, checksum uint32
	stored            bytes.Buffer
	raw               []byte // set by decompress
}

func (b *incoming) decompress() error {
	stored := b.stored.Bytes()
	if b.checksum != checksum(stored) {
		return damagedAt(b.offset, "a block fails its checksum")
	}
	var err error
	if b.raw = b.raw[:0]; b.kind == stateBlock {
		b.raw, err = decompressState(slices.Grow(b.raw, int(b.rawSize)), stored)
	} else if size, _ := s2.DecodedLen(stored); size == int(b.rawSize) {
		b.raw, err = s2.Decode(slices.Grow(b.raw, size), stored)
	}
	if err != nil {
		return damagedAt(b.offset, "a block does not decompress")
	} else if len(b.raw) != int(b.rawSize) {
		return damagedAt(b.offset, "a block has the wrong size")
	}
	return nil
}

// A blockReader is the inverse of a blockWriter, for untrusted input.
type blockReader struct {
	in       io.Reader
	offset   int64
	sequence uint32
	head     [blockHeadSize]byte
	limited  io.LimitedReader
	format   int
}

// fill reads exactly len(p) bytes.
func (r *blockReader) fill(p []byte) (int, error) {
	n, err := io.ReadFull(r.in, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCut
	}
	return n, err
}

func (r *blockReader) readPreamble() error {
	var preamble [preambleSize]byte
	n, err := r.fill(preamble[:])
	if known := min(n, len(magic)); string(preamble[:known]) != magic[:known] {
		return fmt.Errorf("%w; make one with --record", ErrForeign)
	}
	if n == 0 && errors.Is(err, ErrCut) {
		return fmt.Errorf("%w: the file is empty", ErrForeign)
	}
	if err != nil {
		return err
	}
	switch format := binary.LittleEndian.Uint32(preamble[len(magic):]); {
	case format == 0:
		return r.damaged("its format is 0")
	case format > Format:
		return fmt.Errorf("%w: it is format %d, and this program reads up to %d; update Framerail", ErrNewer, format, Format)
	}
	r.offset, r.format = int64(preambleSize), int(binary.LittleEndian.Uint32(preamble[len(magic):]))
	return nil
}

func damagedAt(offset int64, why string) error {
	return fmt.Errorf("%w at byte %d: %s", ErrDamaged, offset, why)
}

func (r *blockReader) damaged(why string) error { return damagedAt(r.offset, why) }

// readHead reads and checks the head of the next block, and returns how many bytes follow it.
func (r *blockReader) readHead(b *incoming) (storedSize int64, err error) {
	if _, err := r.fill(r.head[:]); err != nil {
		return 0, err
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(r.head[4*i:]) }
	b.kind, b.rawSize, b.checksum, storedSize = blockKind(field(0)), field(2), field(4), int64(field(3))
	b.sequence, b.offset, b.end = r.sequence, r.offset, r.offset+blockHeadSize+storedSize
	limit := uint32(maxJSONSize)
	if b.kind == framesBlock {
		limit = maxBlockSize
	}
	switch {
	case field(5) != checksum(r.head[:blockHeadSize-4]):
		return 0, r.damaged("a block's head fails its checksum")
	case field(1) != r.sequence:
		return 0, r.damaged("a block is missing or out of order")
	case b.rawSize > limit || storedSize > int64(maxStoredSize(int(b.rawSize))):
		return 0, r.damaged("a block is too large")
	}
	return storedSize, nil
}

// read fills b with the next block, still compressed.
func (r *blockReader) read(b *incoming) error {
	storedSize, err := r.readHead(b)
	if err != nil {
		return err
	}
	return r.readBody(b, storedSize)
}

func (r *blockReader) readBody(b *incoming, storedSize int64) error {
	// The buffer grows only as bytes arrive, whatever the head claims.
	b.stored.Reset()
	r.limited = io.LimitedReader{R: r.in, N: storedSize}
	if _, err := b.stored.ReadFrom(&r.limited); err != nil {
		return err
	}
	if r.limited.N > 0 {
		return ErrCut
	}
	r.sequence, r.offset = r.sequence+1, b.end
	return nil
}

// expectEnd checks that nothing follows the ending.
func (r *blockReader) expectEnd() error {
	n, err := r.fill(r.head[:1])
	if n > 0 {
		return r.damaged("something follows its end")
	}
	if errors.Is(err, ErrCut) {
		return nil
	}
	return err
}
