package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/pipeline/remote/proxy"
	"github.com/framerail/framerail/stage/stagetest"
)

type Weather struct {
	Sky  string
	Wind float32
}

func TestFilterKeepsSomeAndCountsTheExcess(t *testing.T) {
	h := stagetest.New(t, pipeline.Config{Rate: 2}, &proxy.Filter[int]{From: "raw", Keep: func(n int) bool { return n%2 == 0 }, PerSecond: 2})
	in := stagetest.Feed[int](h, "raw")
	for _, want := range [][]int{{2, 4}, {2}} { // a second's worth, then half a second's
		in.Send(1, 2, 3, 4, 6, 8)
		h.Step()
		if got, excess := stagetest.Emitted[int](h), stagetest.Emitted[proxy.Excess](h); !slices.Equal(got, want) || excess[0].Events != 4-len(want) {
			t.Errorf("got %v and %v, want %v", got, excess, want)
		}
	}
	rig.Contains(t, stagetest.New(t, pipeline.Config{}, &proxy.Filter[int]{}).TrySteps(1), "its own output")
}

func TestLogWritesALineForEachEvent(t *testing.T) {
	var out bytes.Buffer
	h := stagetest.New(t, pipeline.Config{}, proxy.Log[Weather](&out))
	stagetest.Feed[Weather](h).Send(Weather{"two\nlines", 1}, Weather{"clear", 2.5})
	h.Steps(2)
	want := `{"frame":0,"source":"tested","event":{"Sky":"two\nlines","Wind":1}}` + "\n" + `{"frame":0,"source":"tested","event":{"Sky":"clear","Wind":2.5}}` + "\n"
	if err := h.Close(); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, out.String())
	}
}

func TestAGathererBringsTheWeatherToTheServer(t *testing.T) {
	var requests atomic.Int32
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n := requests.Inc(); n == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprintf(w, `{"sky": "rain", "wind": %d}`, n)
		}
	}))
	defer feed.Close()
	gatherers := remote.Role{Name: "gatherers", Up: []remote.Topic{remote.Events[Weather](), remote.Events[proxy.PollFailure]()}}

	game := rig.Pipeline(t, pipeline.Config{})
	server := rig.Server(game, remote.Config{})
	server.Admit(gatherers)
	weather, failures := rig.Watch[Weather](game, "weather"), rig.Watch[proxy.PollFailure](game, "failures")
	rig.Start(t, game)

	p := rig.Pipeline(t, pipeline.Config{})
	remote.Join(p, rig.At(server.URL(), "game.gatherers.weather"), gatherers)
	p.Add("weather", proxy.Poll[Weather](feed.URL+"/?token=hush", 100*time.Millisecond))

	rig.Until(t, "two readings", weather.AtLeast(2), p, game)
	if got := weather.All()[:2]; !slices.Equal(got, []Weather{{"rain", 1}, {"rain", 3}}) {
		t.Errorf("got %v", got)
	}
	if got := fmt.Sprint(failures.All()); !strings.Contains(got, "503") || strings.Contains(got, "hush") {
		t.Errorf("got %s", got)
	}
}

func TestAnAnswerOverTheLimitIsAFailure(t *testing.T) {
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"sky": %q}`, strings.Repeat("x", 1<<20))
	}))
	defer feed.Close()
	p := rig.Pipeline(t, pipeline.Config{})
	p.Add("weather", proxy.Poll[Weather](feed.URL, time.Hour))
	failures := rig.Watch[proxy.PollFailure](p, "failures")
	if rig.Until(t, "the failure", failures.AtLeast(1), p); !strings.Contains(failures.All()[0].Reason, "1 MiB at most") {
		t.Errorf("got %v", failures.All())
	}
}
