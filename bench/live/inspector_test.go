package live_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/live/inspector"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/entity/console"
)

const markup = `<img src=x onerror="document.title='run'">`

// game runs a pipeline in which the entity "door" counts the times that it is told to Say.
func game(t testing.TB, inspected bool) (page *live.Page, said *atomic.Int32) {
	scene, said := component.NewScene(component.Config{}), new(atomic.Int32)
	if _, err := scene.Spawn(markup, component.Place{}); err != nil {
		t.Fatal(err)
	}
	door, err := scene.Spawn("door", component.Place{}, component.Emitter{}, component.Logic{
		States:      []component.State{{Name: "locked"}, {Name: "open"}},
		Transitions: []component.Transition{{From: "locked", On: "Unlock(gold)", To: "open"}},
	})
	if err == nil {
		_, err = scene.Entities().Connect(door, entity.Handler{Action: "Say(words)", Name: "Mouth", Func: func(c *entity.Call) error {
			said.Inc()
			c.Return(strings.Join(c.Action.Params, "+"))
			return nil
		}})
	}
	if err != nil {
		t.Fatal(err)
	}
	for range 300 {
		scene.Entities().Spawn()
	}
	p := pipeline.New(pipeline.Config{Pace: pipeline.OnEvent, Rate: 200, Threads: 1})
	p.Add("scene", scene)
	commands := console.New(p)
	if page = live.New(bench.NewMeter(p, bench.Options{})); inspected {
		inspector.Add(page, commands)
	}
	ended := make(chan error)
	go func() { ended <- p.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return page, said
}

func TestOnlyThisMachinesOwnPageIsAnswered(t *testing.T) {
	const say = `{"Entity": "door", "Action": "Say"}`
	post := func(page *live.Page, body string, change func(*http.Request)) int {
		r, w := httptest.NewRequest(http.MethodPost, "http://localhost/entities/exec", strings.NewReader(body)), httptest.NewRecorder()
		r.RemoteAddr = "127.0.0.1:5000"
		r.Header.Set("Content-Type", "application/json")
		change(r)
		page.ServeHTTP(w, r)
		return w.Code
	}
	page, said := game(t, true)
	asItIs := func(*http.Request) {}
	for name, change := range map[string]func(*http.Request){
		"another site":    func(r *http.Request) { r.Header.Set("Origin", "http://other.invalid") },
		"another host":    func(r *http.Request) { r.Host = "other.invalid" },
		"another machine": func(r *http.Request) { r.RemoteAddr = "192.0.2.1:5000" },
		"a form":          func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") },
		"a link":          func(r *http.Request) { r.Method = http.MethodGet },
	} {
		if code := post(page, say, change); code/100 != 4 {
			t.Errorf("%s got %d", name, code)
		}
	}
	for _, body := range []string{"{", strings.Repeat(" ", entity.MaxActionText) + say} {
		if code := post(page, body, asItIs); code != http.StatusBadRequest {
			t.Errorf("a bad body got %d", code)
		}
	}
	if code := post(page, say, asItIs); code != http.StatusOK || said.Load() != 1 {
		t.Errorf("got %d, and the action ran %d times", code, said.Load())
	}
	if plain, _ := game(t, false); post(plain, say, asItIs) != http.StatusNotFound {
		t.Error("it is on without being asked for")
	}
}
