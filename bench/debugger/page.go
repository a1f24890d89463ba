package debugger

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench/internal/assets"
	"github.com/framerail/framerail/bench/internal/local"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

//go:embed page
var files embed.FS

// A Meter starts measuring a pipeline, leaving out its first warmup frames. bench.NewMeter can make one.
type Meter func(p *pipeline.Pipeline, warmup int) live.Source

const (
	largestRequest = 1 << 20
	shownEvents    = 50  // of a batch
	eventRoom      = 400 // characters
	warmFrames     = 8   // run before one that is timed
)

type server struct {
	*Session
	meter    Meter
	compared atomic.Pointer[Comparison]
}

// Page returns the debugger's page. It has the live page's guards, and answers only this machine.
func (s *Session) Page(meter Meter) *live.Page {
	page := live.NewTool(func(w io.Writer, token string) error {
		return report.WriteToolPage(w, report.Tool{
			Title: filepath.Base(s.path), Token: token, Body: assets.Join(files, "page.html"), Style: assets.Join(files, "page.css"),
			Script: assets.Join(files, "job.js", "tree.js", "steps.js", "plot.js", "tools.js", "page.js"),
		})
	})
	h := &server{Session: s, meter: meter}
	route(page, "ask", h.ask)
	route(page, "look", h.look)
	route(page, "compared", h.showCompared)
	route(page, "picture", h.picture)
	route(page, "idle", h.idle)
	route(page, "timeline", h.timeline)
	route(page, "cut", h.cut)
	return page
}

// route adds a handler, which must write nothing if it fails.
func route[T any](page *live.Page, name string, handle func(context.Context, http.ResponseWriter, T) error) {
	page.Handle("POST /"+name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request T
		if !local.Read(w, r, largestRequest, &request) {
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := handle(r.Context(), w, request); err != nil {
			http.Error(w, explain(err), http.StatusUnprocessableEntity)
		}
	}))
}

func explain(err error) string { return strings.TrimPrefix(err.Error(), "debugger: ") }

// ask sends a line of JSON for each report of progress, and then one with the answer or the error.
func (s *server) ask(ctx context.Context, w http.ResponseWriter, q struct{ Question string }) error {
	if verb, _ := cutWord(q.Question); strings.EqualFold(verb, "cut") {
		return errors.New("the page writes no files; it sends a cut as a download")
	}
	out, reported := json.NewEncoder(w), time.Now()
	answer, err := s.Ask(WithProgress(ctx, func(done, total uint64) {
		if time.Since(reported) > time.Second/10 {
			reported = time.Now()
			_ = out.Encode(map[string]uint64{"done": done, "total": total}) // a client that has gone cancels ctx
			_ = http.NewResponseController(w).Flush()
		}
	}), q.Question)
	if err != nil {
		return out.Encode(map[string]string{"error": explain(err)})
	}
	if hit, _ := answer.(*Hit); hit != nil {
		answer = map[string]any{
			"at": hit.At, "stage": hit.Stage, "handlers": hit.Handlers, "path": hit.Path, "topic": hit.Topic,
			"before": hit.Before.String(), "after": hit.After.String(), "event": hit.Event.String(),
		}
	} else if c, _ := answer.(*Comparison); c != nil {
		s.compared.Store(c)
	}
	return out.Encode(map[string]any{"answer": answer})
}

type shownBatch struct {
	Topic    string   `json:"topic"`
	Snapshot bool     `json:"snapshot"`
	From     string   `json:"from"`
	Count    int      `json:"count"`
	Events   []string `json:"events"`
}

func showBatches(batches []Batch) []shownBatch {
	shown := make([]shownBatch, len(batches))
	for i, b := range batches {
		shown[i] = shownBatch{Topic: b.Topic, Snapshot: b.Snapshot, From: b.From, Count: b.Events.Len()}
		for j := range min(b.Events.Len(), shownEvents) {
			shown[i].Events = append(shown[i].Events, b.Events.at(j).short(eventRoom))
		}
	}
	return shown
}

func (s *server) look(ctx context.Context, w http.ResponseWriter, q struct {
	At   Position // a negative Step is the frame's last
	Tree treeRequest
}) error {
	m, err := s.Look(ctx, Position{q.At.Frame, max(q.At.Step, 0)})
	if err == nil && q.At.Step < 0 {
		m, err = s.Look(ctx, Position{q.At.Frame, len(m.Steps)})
	}
	if err != nil {
		return err
	}
	steps := make([]map[string]any, len(m.Steps))
	for i, step := range m.Steps {
		steps[i] = map[string]any{"stage": step.Stage, "handlers": step.Handlers, "read": showBatches(step.Read), "emitted": showBatches(step.Emitted)}
	}
	return json.NewEncoder(w).Encode(map[string]any{"at": m.At, "steps": steps, "failure": m.Failure, "tree": q.Tree.tree(m.Before, m.After)})
}

func (s *server) showCompared(_ context.Context, w http.ResponseWriter, q treeRequest) error {
	c := s.compared.Load()
	if c == nil {
		return errors.New("nothing has been compared yet")
	}
	return json.NewEncoder(w).Encode(q.tree(c.First, c.Second))
}

// picture sends bare pixels, since on loopback packing them would take longer than sending them.
func (s *server) picture(ctx context.Context, w http.ResponseWriter, at Position) error {
	picture, err := s.Picture(ctx, at.Frame)
	if err != nil {
		return err
	} else if picture == nil || picture.Rect.Empty() {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Framerail-Width", strconv.Itoa(picture.Rect.Dx()))
	for y := range picture.Rect.Dy() {
		_, _ = w.Write(picture.Pix[y*picture.Stride:][:4*picture.Rect.Dx()]) // a client that has gone needs no answer
	}
	return nil
}

func (s *server) idle(_ context.Context, w http.ResponseWriter, at Position) error {
	s.prefetch(at.Frame)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *server) timeline(ctx context.Context, w http.ResponseWriter, at Position) error {
	frames := Range{at.Frame, at.Frame}
	for frames.First > 0 && frames.Last-frames.First < warmFrames && s.has(frames.First-1) {
		frames.First--
	}
	var source live.Source
	if err := s.Rerun(ctx, frames, func(p *pipeline.Pipeline) { source = s.meter(p, int(frames.Last-frames.First)) }); err != nil {
		return err
	}
	return source.Report().WriteLiveData(w)
}

func (s *server) cut(ctx context.Context, w http.ResponseWriter, frames Range) error {
	dir, err := os.MkdirTemp("", "framerail-cut")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, fmt.Sprintf("%d-%d.journal", frames.First, frames.Last))
	if err := s.Cut(ctx, frames, path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = io.Copy(w, file) // a client that has gone needs no answer
	return nil
}
