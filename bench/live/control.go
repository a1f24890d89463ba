package live

import (
	_ "embed"
	"net/http"
	"strconv"

	"github.com/framerail/framerail/bench/internal/local"
	"github.com/framerail/framerail/pipeline"
)

//go:embed control.js
var controlScript string

// Control adds buttons that pause, step and resume a pipeline, and save a checkpoint of it.
// They work only from this machine, since the page has no login.
func (p *Page) Control(running *pipeline.Pipeline) {
	p.AddPanel(Panel{Title: "Program", Script: controlScript})
	handle := func(name string, act func(http.ResponseWriter)) {
		p.routes.HandleFunc("POST /program/"+name, func(w http.ResponseWriter, r *http.Request) {
			if local.Read(w, r, 1<<10, new(struct{})) {
				act(w)
			}
		})
	}
	handle("pause", func(http.ResponseWriter) { running.Pause() })
	handle("step", func(http.ResponseWriter) { running.SingleStep() })
	handle("resume", func(http.ResponseWriter) { running.Resume() })
	handle("checkpoint", func(w http.ResponseWriter) {
		var c pipeline.Checkpoint
		var data []byte
		err := running.Save(&c)
		if err == nil {
			data, err = c.MarshalBinary()
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Framerail-Frame", strconv.FormatUint(c.Frame(), 10))
		_, _ = w.Write(data) // a client that has gone needs no answer
	})
}
