package console

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/framerail/framerail/stage/entity"
)

// line is a command, or why there is none.
type line struct {
	text string
	err  error
}

var errLongLine = fmt.Errorf("console: the line is longer than the limit of %d bytes", entity.MaxActionText)

// lineReader reads lines that end in LF, CRLF or CR. It never waits to see what follows a CR.
type lineReader struct {
	*bufio.Reader
	afterCR bool
}

// next returns an error only if nothing more can be read.
func (r *lineReader) next() (line, error) {
	var data []byte
	for {
		b, err := r.ReadByte()
		if errors.Is(err, io.EOF) && len(data) > 0 {
			b, err = '\n', nil
		}
		if err != nil {
			return line{}, err
		}
		endsCRLF := r.afterCR && b == '\n'
		r.afterCR = b == '\r'
		switch {
		case endsCRLF:
		case b != '\n' && b != '\r':
			data = append(data[:min(len(data), entity.MaxActionText)], b)
		case len(data) > entity.MaxActionText:
			return line{err: errLongLine}, nil
		default:
			return line{text: string(data)}, nil
		}
	}
}
