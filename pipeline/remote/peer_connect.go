package remote

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// connect starts listening. The peer says nothing until greet.
func (p *peer) connect(ctx context.Context) error {
	reconnected, failed := make(chan struct{}, 1), make(chan error, 1)
	fail := func(err error) {
		select {
		case failed <- err:
		default:
		}
	}
	conn, err := p.awaitBroker(ctx, hooks{reconnected: func() { signal(reconnected) }, closed: fail, forbidden: fail})
	if err != nil {
		return err
	}
	for _, subject := range []string{wire.ToSubject(p.server, p.role, p.id), wire.TickSubject(p.server, p.role)} {
		_, subscribeErr := conn.ChanSubscribe(subject, p.messages)
		err = cmp.Or(err, subscribeErr)
	}
	if err = cmp.Or(err, conn.Flush(), conn.LastError()); err != nil {
		conn.close()
		return p.at.explain(err)
	}
	ctx, p.stop = context.WithCancel(context.Background())
	p.conn = conn
	p.task.Go(func() error { return p.listen(ctx, reconnected, failed) })
	return nil
}

// awaitBroker dials until a broker is there. It may be inside a server that has yet to start.
func (p *peer) awaitBroker(ctx context.Context, h hooks) (*connection, error) {
	for start, first := time.Now(), true; ; first = false {
		conn, err := dial(p.at, p.role == wire.Units, p.log, h)
		if !nobodyListens(err) {
			return conn, err
		}
		if time.Since(start) >= p.at.Patience {
			return nil, fmt.Errorf("remote: %w: nothing has listened at %s for %v; start the server or its broker, or check the address", ErrNoServer, p.at.URL, p.at.Patience)
		}
		if first {
			p.log.Info("waiting for the broker", "url", p.at.URL, "for", p.at.Patience)
		}
		select {
		case <-time.After(helloInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
