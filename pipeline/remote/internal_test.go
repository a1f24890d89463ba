package remote

import (
	"crypto/tls"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// These two look only at settings. Nothing listens, and nothing is dialled.

func TestAnyAddressButLoopbackNeedsAKeyAndTLS(t *testing.T) {
	for _, address := range []string{"0.0.0.0:1", "[::]:1", "example.invalid:1"} {
		for _, c := range []BrokerConfig{
			{Listen: address}, {WebSocket: address}, {Leaves: address}, {Listen: address, Key: NewKey()}, {Listen: address, TLS: new(tls.Config)},
		} {
			if _, err := c.addresses(); err == nil || !strings.Contains(err.Error(), "needs both a key and TLS") {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	}
	o, err := (&BrokerConfig{Listen: ":1", WebSocket: ":2", Leaves: ":3"}).addresses()
	if err != nil || o.Listen.Host != "127.0.0.1" || o.WebSocket.Host != o.Listen.Host || o.Leaves.Host != o.Listen.Host {
		t.Errorf("got %+v, %v", o, err)
	}
}

func TestAPasswordLeavesTheMachineOnlyUnderTLS(t *testing.T) {
	for _, login := range []Credentials{{}, NewKey()} {
		config, err := Endpoint{URL: "nats://127.0.0.1:1,nats://example.invalid:1", Credentials: login}.dialing(slog.Default())
		var set nats.Options
		for _, option := range config.Options {
			_ = option(&set)
		}
		if err != nil || !set.Secure || set.Password != login.Password.Reveal() || config.Guess != nil {
			t.Errorf("got %v, and Secure is %v; the local key must not be tried", err, set.Secure)
		}
	}
}

type fuzzed struct {
	Name  string
	Marks map[string][]float32
	Next  *fuzzed
}

// FuzzRehearsal requires that a batch which has been counted and rehearsed is delivered without an error.
func FuzzRehearsal(f *testing.F) {
	batch := wire.OpenSection(wire.Header{Stream: wire.Up}.Append(nil), wire.Section{Count: 1})
	batch = append(batch, 1, 'a', 0, 0)
	wire.CloseSection(batch, len(batch)-4)
	f.Add(batch)
	f.Add([]byte(`{"name":"game","roles":[{"name":"players"}]}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		readAbout(wire.AboutSubject("game"), message)
		up, _ := newPorts([]Topic{Signed[fuzzed]()})
		up[0].to = into[From[fuzzed]]{new(From[fuzzed])}
		_, body, err := wire.Parse(message)
		if _, countErr := up.count(body); err != nil || countErr != nil || up.rehearse(body) != nil {
			return
		}
		for section := range body.Sections {
			if err := up[0].deliver(section, 0, "r.a"); err != nil {
				t.Fatal(err)
			}
		}
	})
}
