// Package metrics shows the state of the pool to Prometheus. Each scrape reads it through the API.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"groupshare/internal/api"
)

// scrapeTimeout is under Prometheus's default of ten seconds, so that the cause reaches its page of targets.
const scrapeTimeout = 8 * time.Second

// Handler serves the metrics to anyone who reaches it. conn must have an admin's rights.
func Handler(conn api.Conn, lastCycleFailed func() bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{conn, lastCycleFailed}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

type collector struct {
	conn            api.Conn
	lastCycleFailed func() bool
}

// Describe sends nothing, which lets the series come and go with the groups.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := &scrape{ctx: ctx, conn: c.conn, out: out}
	if err := s.all(c.lastCycleFailed()); err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}

func (s *scrape) all(cycleFailed bool) error {
	status, err := api.GetStatus.Call(s.ctx, s.conn, api.None{})
	if err != nil {
		return err
	}
	s.service(status, cycleFailed)
	s.groups(&status)
	for _, send := range []func() error{s.nodes, s.cordons, s.removals, s.terms, s.proposals, s.outbox, s.agents} {
		if err := send(); err != nil {
			return err
		}
	}
	return nil
}

// scrape is one request of Prometheus.
type scrape struct {
	ctx  context.Context
	conn api.Conn
	out  chan<- prometheus.Metric
}

// gauge declares a metric, and returns the function that sends each of its series.
func (s *scrape) gauge(name, help string, labels ...string) func(value float64, labelValues ...string) {
	desc := prometheus.NewDesc("groupshare_"+name, help, labels, nil)
	return func(value float64, labelValues ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labelValues...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		s.out <- metric
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
