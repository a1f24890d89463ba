package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/framerail/framerail/internal/text"
)

// Serve runs each line of in as a command, in the background, and writes the
// answers and errors to out. Call it once, before the pipeline starts. The end
// of in leaves the pipeline running.
//
// Closing the pipeline waits for the last answer to be written, and returns any
// error in writing. It cannot interrupt a Read of in, which is left to return by itself.
func (c *Console) Serve(in io.Reader, out io.Writer) {
	prompt := ""
	if f, isFile := in.(*os.File); isFile && term.IsTerminal(int(f.Fd())) {
		prompt = "> "
	}
	lines := make(chan line)
	go c.read(in, lines)
	c.serving.Go(func() error {
		for {
			if _, err := io.WriteString(out, prompt); err != nil {
				return err
			}
			var answer string
			var failure error
			select {
			case next := <-lines:
				if failure = next.err; failure == nil {
					answer, failure = c.Do(context.Background(), next.text)
				}
			case r := <-c.others:
				if answer = describe(r); r.Error != "" {
					failure = fmt.Errorf("%v: %s", r.By, r.Error)
				}
			case <-c.ended:
				return nil
			}
			if err := show(out, answer, failure); err != nil {
				return fmt.Errorf("console: %w", err)
			}
		}
	})
}

func (c *Console) read(in io.Reader, lines chan<- line) {
	reader := lineReader{Reader: bufio.NewReader(text.Reader(in))}
	for {
		next, err := reader.next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			next = line{err: err}
		}
		select {
		case lines <- next:
		case <-c.ended:
			return
		}
		if err != nil {
			return
		}
	}
}

// show keeps what handlers and peers say from reaching the terminal as control codes.
func show(out io.Writer, answer string, failure error) error {
	if failure != nil {
		answer = strings.TrimPrefix(answer+"\nerror: "+failure.Error(), "\n")
	}
	for row := range strings.Lines(answer) {
		if _, err := fmt.Fprintln(out, text.Plain(strings.TrimSuffix(row, "\n"))); err != nil {
			return err
		}
	}
	return nil
}
