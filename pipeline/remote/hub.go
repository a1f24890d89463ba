package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Hub is one broker and one connection for any number of servers in this process,
// such as a server for each room. Give it to each as Config.Hub. They may start and
// close at any time, on any goroutine.
type Hub struct {
	host    *host.Hub
	url     string
	broker  *Broker
	watcher errgroup.Group
	closing sync.Once
}

// StartHub connects to the NATS system at the endpoint's URL, or without one starts a broker.
// Its credentials are the key, or those issued for the name "*".
func StartHub(ctx context.Context, at Endpoint, config BrokerConfig) (*Hub, error) {
	if at.URL != "" && at.Name == "" && at.Password.Reveal() != "" {
		at.Credentials, _ = at.Issue(wire.AllServers) // the key can issue any name
	}
	return startHub(ctx, at, config, cmp.Or(at.Name, wire.AllServers), orDefault(config.Logger))
}

var errTwoBrokers = errors.New("it has a URL, so it starts no broker, but Broker has an address or a Login; leave out one of them")

// startHub logs in under the name.
func startHub(ctx context.Context, at Endpoint, config BrokerConfig, name string, log *slog.Logger) (_ *Hub, err error) {
	h := &Hub{url: at.URL}
	if at.URL == "" {
		if at, err = h.startBroker(at.Credentials, config, name, log); err != nil {
			return nil, err
		}
	} else if config.isSet() {
		return nil, fmt.Errorf("remote: the hub: %w", errTwoBrokers)
	}
	at.Name = name
	dialing, err := at.dialing(log)
	if err == nil {
		h.host, err = host.Connect(ctx, dialing, h.broker == nil || config.Upstream != "")
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	if h.broker != nil {
		h.watcher.Go(func() error {
			if <-h.broker.Done(); h.broker.Err() != nil {
				h.host.Fail(h.broker.Err())
			}
			return nil
		})
	}
	return h, nil
}

// startBroker returns how to reach it.
func (h *Hub) startBroker(key Credentials, config BrokerConfig, name string, log *slog.Logger) (at Endpoint, err error) {
	config.Logger = cmp.Or(config.Logger, log)
	if config.Key.Password.Reveal() == "" && key.Password.Reveal() != "" {
		config.Key = key
	}
	if h.broker, err = StartBroker(config); err != nil {
		return at, err
	}
	h.url = h.broker.URL()
	// The connection stays inside the process, so it needs no address and no TLS.
	at = Endpoint{URL: "nats://127.0.0.1", NATS: []nats.Option{nats.InProcessServer(h.broker.nats)}}
	if at.Credentials, err = h.broker.key.Issue(name); err != nil {
		h.broker.Close()
	}
	return at, err
}

// URL returns where peers join.
func (h *Hub) URL() string { return h.url }

// Broker returns the broker that the hub started, or nil.
func (h *Hub) Broker() *Broker { return h.broker }

// Close disconnects, and stops the hub's broker. Close the servers' pipelines first: one that is still running fails.
func (h *Hub) Close() { h.closing.Do(h.close) }

func (h *Hub) close() {
	if h.host != nil {
		h.host.Close()
	}
	if h.broker != nil {
		h.broker.Close()
	}
	_ = h.watcher.Wait() // it returns no error
}
