package prom_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/internal/fixture"
	"github.com/framerail/framerail/bench/prom"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

func TestScrape(t *testing.T) {
	p, registry := fixture.Pipeline(20), prometheus.NewPedanticRegistry()
	registry.MustRegister(
		prom.NewCollector(bench.NewMeter(p, bench.Options{Name: "a", Warmup: bench.NoWarmup})),
		prom.NewCollector(bench.NewMeter(pipeline.New(pipeline.Config{}), bench.Options{Name: "never started"})),
	)
	if err := p.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if problems, err := testutil.GatherAndLint(registry); err != nil || problems != nil {
		t.Errorf("%v: %v", err, problems)
	}
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, want := range []string{
		`framerail_frames_total{pipeline="a"} 20`,
		`framerail_frames_total{pipeline="never started"} 0`,
		`framerail_frame_latency_seconds_bucket{pipeline="a",le="1e-06"} 0`,
		`framerail_frame_latency_seconds_bucket{pipeline="a",le="2.097152"} 20`,
		`framerail_stage_seconds_count{pipeline="a",stage=` + strconv.Quote(fixture.Formula) + `} 20`,
		`framerail_inbox_events_total{inbox=` + strconv.Quote(fixture.Markup+" inbox") + `,pipeline="a"} 19`,
	} {
		if !strings.Contains(response.Body.String(), want+"\n") {
			t.Errorf("the scrape lacks %s", want)
		}
	}
	if causes, _ := testutil.GatherAndCount(registry, "framerail_missed_deadlines_total"); causes < 3 {
		t.Errorf("the missed deadline has no series among %d", causes)
	}
}

func TestRoomsHaveABoundedNumberOfSeries(t *testing.T) {
	rooms := bench.NewRooms(bench.Options{Name: "matches", Warmup: bench.NoWarmup})
	collector := prom.NewCollector(rooms)
	seriesAfter := func(more int) int {
		for range more {
			p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 2})
			if rooms.Add(rand.Text(), p); p.Run(t.Context()) != nil {
				t.Fatal("the room failed")
			}
		}
		return testutil.CollectAndCount(collector)
	}
	if few, many := seriesAfter(10), seriesAfter(90); few != many {
		t.Errorf("10 rooms have %d series, and 100 have %d", few, many)
	}
	const want = `
# HELP framerail_rooms_opened_total Pipelines that have been opened.
# TYPE framerail_rooms_opened_total counter
framerail_rooms_opened_total{pipeline="matches"} 100
`
	if err := testutil.CollectAndCompare(collector, strings.NewReader(want), "framerail_rooms_opened_total"); err != nil {
		t.Error(err)
	}
	if problems, err := testutil.CollectAndLint(collector); err != nil || problems != nil {
		t.Errorf("%v: %v", err, problems)
	}
}

func TestAGroupIsOneSeriesAndAnInboxIsOneForAllItsTopics(t *testing.T) {
	run := fixed{
		Groups:  []report.Group{{Name: "level", Wall: report.Distribution{Count: 1}}},
		Inboxes: []report.Inbox{{Name: "link", Topic: "a", Events: 2}, {Name: "link", Topic: "b", Events: 3}},
	}
	const want = `
# HELP framerail_inbox_events_total Events gathered from an inbox.
# TYPE framerail_inbox_events_total counter
framerail_inbox_events_total{inbox="link",pipeline=""} 5
`
	if err := testutil.CollectAndCompare(prom.NewCollector(&run), strings.NewReader(want), "framerail_inbox_events_total"); err != nil {
		t.Error(err)
	}
	if n := testutil.CollectAndCount(prom.NewCollector(&run), "framerail_group_seconds"); n != 1 {
		t.Errorf("the group has %d series", n)
	}
}

type fixed report.Run

func (f *fixed) Summary() *report.Run { return (*report.Run)(f) }

func ExampleNewCollector() {
	p := pipeline.New(pipeline.Config{})
	meter := bench.NewMeter(p, bench.Options{Name: "match"})
	prometheus.MustRegister(prom.NewCollector(meter))
	http.Handle("/metrics", promhttp.Handler())
}
