package pipeline

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/framerail/framerail/internal/output"
	"github.com/framerail/framerail/internal/state"
)

// MaxCheckpointSize is the largest size of a serialized checkpoint, in bytes.
const MaxCheckpointSize = 1 << 30

// The bytes are specified in docs/checkpoint-format.md.
const (
	checkpointMagic  = "\x89FRC\r\n\x1a\n"
	checkpointFormat = 1
	checkpointHead   = len(checkpointMagic) + 4 + 4 + 4
	headName         = "(pipeline)"
)

// ErrNotCheckpoint is wrapped by the error for bytes that do not begin as a checkpoint does.
var ErrNotCheckpoint = errors.New("not a Framerail checkpoint")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// MarshalBinary serializes the checkpoint, so that another process can restore it. If the state
// holds a function, or a type in an interface, that has not been given to [stage.Register], the
// error names the field.
func (c *Checkpoint) MarshalBinary() ([]byte, error) {
	doc, err := c.document()
	if err != nil {
		return nil, err
	}
	data := doc.Append(binary.LittleEndian.AppendUint32(append(make([]byte, 0, checkpointHead), checkpointMagic...), checkpointFormat)[:checkpointHead])
	if len(data) > MaxCheckpointSize {
		return nil, fmt.Errorf("pipeline: the checkpoint takes %d bytes, but the limit is %d", len(data), MaxCheckpointSize)
	}
	binary.LittleEndian.PutUint32(data[checkpointHead-8:], uint32(len(data)-checkpointHead))
	binary.LittleEndian.PutUint32(data[checkpointHead-4:], crc32.Checksum(data[checkpointHead:], castagnoli))
	return data, nil
}

func (c *Checkpoint) document() (*state.Document, error) {
	if c.doc != nil {
		return c.doc, nil
	} else if c.head.Rate == 0 {
		return nil, errEmpty
	}
	h, source := c.head, c.saved.Source()
	h.Hash, _ = c.digest.MarshalBinary() // It cannot fail.
	source.Roots, source.Scope = append(source.Roots, state.RootOf(headName, &h)), c.scope
	doc, err := source.Write()
	if err != nil {
		return nil, fmt.Errorf("pipeline: the checkpoint cannot be written: %w", err)
	}
	return doc, nil
}

// checkHead returns the size of what follows a checkpoint's head.
func checkHead(data []byte) (int, error) {
	if known := min(len(data), len(checkpointMagic)); len(data) == 0 || string(data[:known]) != checkpointMagic[:known] {
		return 0, ErrNotCheckpoint
	}
	if len(data) < checkpointHead {
		return 0, errors.New("the checkpoint was cut short")
	}
	if format := binary.LittleEndian.Uint32(data[len(checkpointMagic):]); format > checkpointFormat {
		return 0, fmt.Errorf("the checkpoint is newer than this program: it is format %d, and this program reads up to %d; update Framerail", format, checkpointFormat)
	} else if size := binary.LittleEndian.Uint32(data[checkpointHead-8:]); format > 0 && size <= MaxCheckpointSize {
		return int(size), nil
	}
	return 0, errors.New("the checkpoint is damaged: its head is impossible")
}

// UnmarshalBinary reads a serialized checkpoint, which may be untrusted. After an error c is unchanged.
func (c *Checkpoint) UnmarshalBinary(data []byte) error {
	_, err := checkHead(data)
	if err == nil {
		err = c.parse(bytes.Clone(data[:min(len(data), MaxCheckpointSize+checkpointHead+1)]))
	}
	if err != nil {
		return fmt.Errorf("pipeline: %w", err)
	}
	return nil
}

// parse keeps data.
func (c *Checkpoint) parse(data []byte) error {
	size, err := checkHead(data)
	if err != nil {
		return err
	}
	body := data[checkpointHead:]
	switch {
	case len(body) < size:
		return fmt.Errorf("the checkpoint was cut short: it has %d of its %d bytes", len(data), size+checkpointHead)
	case len(body) > size:
		return errors.New("the checkpoint is damaged: something follows its end")
	case crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(data[checkpointHead-4:]):
		return errors.New("the checkpoint is damaged: it fails its checksum")
	}
	read := Checkpoint{}
	if read.doc, err = state.Parse(body); err == nil {
		err = read.loadHead()
	}
	if err != nil {
		return fmt.Errorf("the checkpoint is damaged: %w", err)
	}
	c.head, c.digest, c.doc = read.head, read.digest, read.doc
	return nil
}

func (c *Checkpoint) loadHead() error {
	loaded, err := c.doc.Load([]state.Root{state.RootOf(headName, &c.head)}, nil)
	if err != nil {
		return err
	}
	loaded.Restore()
	h := &c.head
	if inRange := h.Rate >= MinRate && h.Rate <= MaxRate; !inRange || float64(h.Frame)/h.Rate > math.MaxInt64/2e9 || len(h.Loads) > MaxStages || len(h.Queue) > 2*maxRequests {
		return errors.New("its rate, frame or plan is impossible")
	}
	for _, r := range h.Queue {
		if len(r.Changes) == 0 {
			return errors.New("it has an empty request")
		}
	}
	return c.digest.UnmarshalBinary(h.Hash)
}

// WriteFile writes the checkpoint to a file atomically: if the process is killed, the file is the
// old one or the new.
func (c *Checkpoint) WriteFile(path string) error {
	data, err := c.MarshalBinary()
	if err != nil {
		return err
	}
	return output.Replace(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReadFile is UnmarshalBinary for a file. It reads no more bytes than the file's header declares.
func (c *Checkpoint) ReadFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("pipeline: %w", err)
	}
	defer file.Close()
	var data bytes.Buffer
	_, err = data.ReadFrom(io.LimitReader(file, int64(checkpointHead)))
	if size, headErr := checkHead(data.Bytes()); err == nil && headErr == nil {
		_, err = data.ReadFrom(io.LimitReader(file, int64(size)+1))
	}
	if err == nil {
		err = c.parse(data.Bytes())
	}
	if err != nil {
		return fmt.Errorf("pipeline: %s: %w", path, err)
	}
	return nil
}

// MarshalJSON shows the checkpoint as one object. A declared state is under "stage: name", and what the
// pipeline holds for a stage under "stage (what)". It needs no program, and cannot be read back.
func (c *Checkpoint) MarshalJSON() ([]byte, error) {
	doc, err := c.document()
	if err != nil {
		return nil, err
	}
	out := []byte{'{'}
	for i, name := range doc.Names() {
		if i > 0 {
			out = append(out, ',')
		}
		quoted, _ := json.Marshal(name) // A string always marshals.
		if out, err = doc.AppendJSON(append(append(out, quoted...), ':'), i); err != nil {
			return nil, fmt.Errorf("pipeline: the checkpoint is damaged: %.200s: %w", name, err)
		} else if len(out) > MaxCheckpointSize {
			return nil, errors.New("pipeline: the checkpoint is too large to show as JSON")
		}
	}
	return append(out, '}'), nil
}
