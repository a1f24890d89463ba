package netprom_test

import (
	"errors"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/prom"
	"github.com/framerail/framerail/bench/prom/netprom"
	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
)

func TestAMatchIsExported(t *testing.T) {
	h, host, guest := netplay.NewHarness(1), pipeline.New(pipeline.Config{}), pipeline.New(pipeline.Config{})
	defer h.Close()
	host.Add("game", new(puck.Game))
	guest.Add("game", new(puck.Game))
	listener := h.Listener()
	link, err := h.Dial(netplay.Host[puck.Stick](host, listener, netplay.HostOptions{}).Invite(), netplay.DialOptions{Conditions: netplay.Conditions{Lag: 100 * time.Millisecond}})
	if err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(netprom.NewCollector("server", listener))
	registry.MustRegister(netprom.NewCollector("guest", netplay.Join[puck.Stick](guest, link)))
	registry.MustRegister(prom.NewCollector(bench.NewMeter(guest, bench.Options{Name: "guest", Warmup: bench.NoWarmup})))
	after := func(d time.Duration) map[string]float64 {
		err := h.Run(d)
		families, gatherErr := registry.Gather()
		problems, lintErr := testutil.GatherAndLint(registry)
		if err = errors.Join(err, gatherErr, lintErr); err != nil || problems != nil {
			t.Fatal(err, problems)
		}
		values := map[string]float64{}
		for _, family := range families {
			for _, m := range family.GetMetric() {
				values[m.GetLabel()[0].GetValue()+" "+family.GetName()[len("framerail_"):]] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
		return values
	}
	playing := after(3 * time.Second)
	if trip := playing["guest netplay_round_trip_seconds"]; playing["server netplay_matches"] != 1 || playing["server netplay_players"] != 2 || trip < 0.09 || trip > 0.11 {
		t.Errorf("during the match: %v", playing)
	}
	host.Stop()
	const sent = "server netplay_sent_bytes_total"
	if over := after(time.Second); over["server netplay_matches"] != 0 || playing[sent] == 0 || over[sent] < playing[sent] || over["guest rolled_back_frames_total"] == 0 {
		t.Errorf("after it: %v", over)
	}
}
