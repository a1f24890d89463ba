// Probe is a program for the page's tests. It uses files, and reports its frames to the page.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall/js"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func useFiles() error {
	asset, err := os.ReadFile("testdata/probe/assets/a #1.txt")
	if err != nil {
		return err
	}
	folder, _ := os.ReadDir("testdata/probe/assets")
	last, err := os.ReadFile("saves/slot")
	fmt.Printf("asset %q of %d; last %q, missing %v\n", asset, len(folder), last, errors.Is(err, fs.ErrNotExist))

	if err := errors.Join(os.MkdirAll("saves", 0o777), os.Chdir("saves")); err != nil {
		return err
	}
	f, err := os.CreateTemp(".", "")
	if err != nil {
		return err
	}
	fmt.Fprint(f, "0123456789")
	_, err = f.WriteAt([]byte("ab"), 1)
	err = errors.Join(err, f.Truncate(4), f.Truncate(5), f.Sync())
	_, _ = f.Seek(1, io.SeekStart)
	written, _ := io.ReadAll(f)
	err = errors.Join(err, f.Close(), os.Rename(f.Name(), "slot"))
	_, taken := os.OpenFile("slot", os.O_CREATE|os.O_EXCL, 0o666)
	fmt.Printf("wrote %q, taken %v\n", written, errors.Is(taken, fs.ErrExist))
	return errors.Join(err, os.Chdir(".."))
}

func main() {
	say := flag.String("say", "", "")
	pace := pipeline.Timed
	flag.TextVar(&pace, "pace", pace, "")
	bench.Program{
		Config: pipeline.Config{Rate: 100},
		Prepare: func(s *bench.Settings) error {
			s.Config.Pace = pace
			fmt.Println(*say)
			return useFiles()
		},
		Build: func(p *pipeline.Pipeline) error {
			p.Add("report", stage.Func(func(f *stage.Frame) error {
				js.Global().Set("frame", f.Number)
				return nil
			}))
			return nil
		},
	}.Main()
}
