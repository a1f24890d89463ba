package proxy

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/stage"
)

// Log returns an async stage that writes each event of a topic to w, as a line of
// JSON in the form that `framerail log` prints. Each Tick's lines go in one Write.
func Log[T any](w io.Writer, topic ...stage.Topic) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Async(stage.Conserve))
		in := stage.Read[T](s, topic...)
		c, err := codec.Of[T]()
		if err != nil {
			s.Fail(fmt.Errorf("proxy: the events cannot be logged: %w", err))
			return nil
		}
		source, _ := json.Marshal(s.Name()) // a string always can be
		var encoded, lines []byte
		return func(f *stage.Frame) (err error) {
			if len(in.Events()) == 0 {
				return nil
			}
			if encoded, err = c.Append(encoded[:0], in.Events()); err != nil {
				return err
			}
			lines = lines[:0]
			for rest := encoded; len(rest) > 0; lines = append(lines, "}\n"...) {
				lines = fmt.Appendf(lines, `{"frame":%d,"source":%s,"event":`, f.Number, source)
				if lines, rest, err = c.Codec.Layout().AppendJSON(lines, rest); err != nil {
					return err
				}
			}
			_, err = w.Write(lines)
			return err
		}
	})
}
