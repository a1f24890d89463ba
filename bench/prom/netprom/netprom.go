// Package netprom exports the status of netplay to Prometheus. It is apart from
// package prom so that other programs do not link the transports.
package netprom

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/framerail/framerail/pipeline/netplay"
)

// Source is what a collector reads: a *netplay.Listener for all the matches of a server, or a *netplay.Session for one.
type Source interface {
	Status() netplay.Status
}

type status = netplay.Status

var metrics = []struct {
	name, help string
	value      func(status) float64
}{
	{"matches", "Matches that a listener has open.", func(s status) float64 { return float64(s.Matches) }},
	{"players", "Players with a seat.", func(s status) float64 { return float64(s.Players) }},
	{"desyncs_total", "Times that a guest's simulation differed from its host's.", func(s status) float64 { return float64(s.Desyncs) }},
	{"refused_total", "Messages that a host refused as too many, too early or invalid.", func(s status) float64 { return float64(s.Refused) }},
	{"late_inputs_total", "Changes of input that reached a host after their frame.", func(s status) float64 { return float64(s.Late) }},
	{"sent_bytes_total", "Bytes of inputs and frames sent, without the transport's own.", func(s status) float64 { return float64(s.Sent) }},
	{"received_bytes_total", "Bytes received, without the transport's own.", func(s status) float64 { return float64(s.Received) }},
	{"round_trip_seconds", "A guest's round trip to its host.", func(s status) float64 { return s.RoundTrip.Seconds() }},
	{"predicted_frames", "Frames that a guest has shown and not confirmed.", func(s status) float64 { return float64(s.Ahead) }},
	{"input_delay_frames", "Frames by which a guest delays its own input.", func(s status) float64 { return float64(s.Delay) }},
	{"mispredictions_total", "Rollbacks that put a guest's wrong prediction right.", func(s status) float64 { return float64(s.Rollbacks) }},
	{"waits_total", "Ticks in which a guest showed no new frame.", func(s status) float64 { return float64(s.Waits) }},
}

type collector struct {
	source Source
	descs  []*prometheus.Desc // of metrics
}

// NewCollector returns the metrics of source, to register. Each has name as its label source, so one registry can hold several.
func NewCollector(name string, source Source) prometheus.Collector {
	c, labels := &collector{source: source}, prometheus.Labels{"source": strings.ToValidUTF8(name, "\uFFFD")}
	for _, m := range metrics {
		c.descs = append(c.descs, prometheus.NewDesc("framerail_netplay_"+m.name, m.help, nil, labels))
	}
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	now := c.source.Status()
	for i, m := range metrics {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(m.name, "_total") {
			kind = prometheus.CounterValue
		}
		out <- prometheus.MustNewConstMetric(c.descs[i], kind, m.value(now))
	}
}
