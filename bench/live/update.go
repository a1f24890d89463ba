package live

import (
	"net/http"
	"strconv"
	"time"

	"github.com/framerail/framerail/bench/report"
)

// The headers that a page and its server share.
const (
	tokenHeader   = "Framerail-Token"
	skippedHeader = "Framerail-Skipped" // frames that come before the series
	endedHeader   = "Framerail-Ended"
)

const updateInterval = time.Second

// update sends the run when it is time for the page to draw again. The server does the waiting, so that it can send
// the last state as it closes. The page says for how many frames it has the series, or that it only wants a sign of life.
func (p *Page) update(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Has("wait") {
		select {
		case <-time.After(updateInterval):
		case <-r.Context().Done():
			w.Header().Set(endedHeader, "1")
			query.Del("idle")
		}
	}
	if query.Has("idle") {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	run, skipped := *p.source.Report(), uint64(0)
	known, _ := strconv.ParseUint(query.Get("known"), 10, 64) // or else it gets them all
	for len(run.Series) > 0 && skipped+run.Series[0].Others < known {
		skipped, run.Series = skipped+run.Series[0].Others+1, run.Series[1:]
	}
	w.Header().Set(skippedHeader, strconv.FormatUint(skipped, 10))
	send(w, "application/json", &run, (*report.Run).WriteLiveData)
}
