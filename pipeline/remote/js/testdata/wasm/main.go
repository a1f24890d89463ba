// This program joins from a browser, says one thing, and ends when that has come back.
package main

import (
	"context"
	"os"
	"syscall/js"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

func main() {
	p := pipeline.New(pipeline.Config{})
	at := remote.Endpoint{URL: os.Args[1], Credentials: remote.Credentials{Name: "game.plain.wasm", Password: remote.NewSecret(os.Args[2])}, Patience: time.Minute}
	remote.Join(p, at, remote.Role{Name: "plain", Up: []remote.Topic{remote.Signed[string]()}, Down: []remote.Topic{remote.Private[string]("reply")}})
	p.Add("talk", stage.New(func(s *stage.Setup) stage.Func {
		replies, out := stage.Read[string](s, "reply"), stage.Write[string](s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				out.Emit("from Go")
			}
			for _, reply := range replies.Events() {
				js.Global().Set("reply", reply)
				f.Stop()
			}
			return nil
		}
	}))
	if err := p.Run(context.Background()); err != nil {
		js.Global().Set("reply", err.Error())
	}
}
