package live_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
)

type idle struct{}

func (idle) Report() *report.Run { return new(report.Run) }

func TestOtherSitesAreRefused(t *testing.T) {
	page, reached := live.New(idle{}), false
	page.Handle("POST /kick", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }))
	page.AllowHost("Game.test")
	const own, ok, refused = "http://127.0.0.1:8080", http.StatusOK, http.StatusForbidden
	for _, test := range []struct {
		method, url, origin, site, destination string
		want                                   int
	}{
		{"GET", own + "/", "", "none", "document", ok},
		{"GET", own + "/", "", "cross-site", "document", ok}, // a link
		{"GET", own + "/run.json", "", "", "", ok},           // curl
		{"GET", "http://localhost:8080/trace.json", "", "same-origin", "", ok},
		{"GET", "http://[::1]:8080/frames.csv", "", "", "", ok},
		{"GET", "http://game.test/report.html", "", "", "", ok},
		{"POST", own + "/kick", own, "same-origin", "", ok},
		{"GET", "http://rebound.test:8080/run.json", "", "same-origin", "", refused},
		{"GET", "http://127.0.0.1.rebound.test/", "", "", "", refused},
		{"GET", own + "/", "", "cross-site", "iframe", refused},
		{"GET", own + "/run.json", "", "cross-site", "script", refused},
		{"GET", own + "/run.json", "", "cross-site", "document", refused},
		{"POST", own + "/kick", "http://other.test", "", "", refused},
		{"POST", own + "/kick", "http://127.0.0.1:9090", "", "", refused},
		{"POST", own + "/kick", "null", "", "", refused},
		{"POST", own + "/kick", "", "same-site", "document", refused},
		{"POST", own + "/run.json", "", "", "", http.StatusMethodNotAllowed},
		{"GET", own + "/nothing", "", "", "", http.StatusNotFound},
	} {
		request, response := httptest.NewRequest(test.method, test.url, nil), httptest.NewRecorder()
		request.Header = http.Header{"Origin": {test.origin}, "Sec-Fetch-Site": {test.site}, "Sec-Fetch-Dest": {test.destination}}
		reached = false
		if page.ServeHTTP(response, request); response.Code != test.want || reached && test.want != ok {
			t.Errorf("%+v got %d", test, response.Code)
		}
	}
}

func TestAPortAloneIsOnLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		server, err := live.New(idle{}).Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		if bound := server.Addr().String(); !strings.HasPrefix(bound, "127.0.0.1:") || server.URL() != "http://"+bound+"/" {
			t.Errorf("%q is bound to %s, at %s", address, bound, server.URL())
		}
		if _, err := live.New(idle{}).Listen(server.Addr().String()); err == nil {
			t.Error("a port in use was opened again")
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := server.Serve(ctx); err != nil {
			t.Error(err)
		}
	}
}

func TestAWaitingPageGetsTheLastStateAndOnlyWhatItLacks(t *testing.T) {
	run := &report.Run{Failure: "out of fuel", Series: []report.Point{{Frame: 1, Others: 1}, {Frame: 2, Others: 1}, {Frame: 4}}}
	ended, end := context.WithCancel(t.Context())
	end()
	response := httptest.NewRecorder()
	live.New(fixed{run}).ServeHTTP(response, httptest.NewRequestWithContext(ended, http.MethodGet, "http://localhost/page.json?wait&idle&known=3", nil))
	var data struct{ Run report.Run }
	if err := json.Unmarshal(response.Body.Bytes(), &data); err != nil || data.Run.Failure != run.Failure || !slices.Equal(data.Run.Series, run.Series[1:]) {
		t.Errorf("%v: %s", err, response.Body)
	}
	if header := response.Header(); header.Get("Framerail-Ended") == "" || header.Get("Framerail-Skipped") != "2" {
		t.Errorf("the headers are %v", header)
	}
}

type fixed struct{ run *report.Run }

func (f fixed) Report() *report.Run { return f.run }
