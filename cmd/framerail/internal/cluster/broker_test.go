package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline/remote"
)

// announced passes on the URL in the launcher's first line about its broker.
type announced chan string

func (a announced) Write(line []byte) (int, error) {
	if _, url, ok := strings.Cut(string(line), "the broker is at "); ok {
		a <- strings.TrimSpace(url)
	}
	return len(line), nil
}

func TestTheBrokerRefusesWithdrawnNamesAndEndsWhenItsUpstreamRefusesIt(t *testing.T) {
	folder, key := t.TempDir(), remote.NewKey()
	players, _ := key.Issue("game.players")
	if err := players.WriteFile(filepath.Join(folder, "players.json")); err != nil {
		t.Fatal(err)
	}
	upstream := remote.BrokerConfig{Key: key, Leaves: ":0", Logger: slog.New(slog.DiscardHandler)}
	first, err := remote.StartBroker(upstream)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	f, err := Read("f", folder, strings.NewReader(fmt.Sprintf("[broker]\nupstream = %q\nkey = 'players.json'\nwithdrawn = ['game.players.eve']", first.LeafURL())))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	urls, ended := make(announced, 1), make(chan error, 1)
	go func() { ended <- f.Up(ctx, io.Discard, urls) }()
	url := <-urls
	for _, id := range []string{"alice", "eve"} {
		login, _ := key.Issue("game.players." + id)
		if _, err := remote.Find(ctx, remote.Endpoint{URL: url, Credentials: login}, time.Millisecond); errors.Is(err, remote.ErrRefused) != (id == "eve") {
			t.Errorf("%s: got %v", id, err)
		}
	}

	first.Close()
	upstream.Key, upstream.Leaves = remote.NewKey(), strings.TrimPrefix(first.LeafURL(), "nats://")
	second, err := remote.StartBroker(upstream)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if err := <-ended; err == nil || !strings.Contains(err.Error(), `refused the credentials of "game.players"`) {
		t.Errorf("got %v", err)
	}
}
