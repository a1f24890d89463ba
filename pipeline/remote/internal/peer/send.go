package peer

// This file is a peer's own stream of batches, and its end.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	maxUnconfirmed = 1 << 16 // batches
	batchesPerPing = 256
	bytesPerPing   = 1 << 20
	farewell       = 2 * time.Second // how long Close waits for a server that confirms nothing
)

// congested reports whether the history might have no room for one more batch.
func (p *Peer) congested() bool { return p.sent.Len() >= maxUnconfirmed || p.sent.Crowded() }

// AwaitRoom waits until Send would keep a batch. A unit can afford to, and a client's frame cannot.
func (p *Peer) AwaitRoom(ctx context.Context) error {
	return p.until(ctx, func() bool { return !p.congested() })
}

// Send sends the batch that fill appends sections to, given the server's index of each topic.
func (p *Peer) Send(frame uint64, fill func(batch []byte, index []int) ([]byte, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended != nil {
		return nil
	}
	if !p.joined() || p.congested() {
		p.unsent++
		return nil
	}
	batch, err := fill(p.sent.Open(wire.Header{Frame: frame}), p.outbound)
	if err == nil && p.welcome.JSON {
		p.scratch, err = wire.AppendJSON(p.scratch[:0], batch, p.welcome.Writes)
		batch, p.scratch = p.scratch, batch
	}
	if err != nil {
		return err
	}
	if limit := min(p.welcome.MaxBytes, wire.MaxBatch); len(batch) > limit {
		return fmt.Errorf("remote: this frame's batch for server %q takes %d bytes, but its limit is %d; send less in a frame, or raise Limits.BatchBytes", p.Server, len(batch), limit)
	}
	p.sent.Send(p.conn, p.subject, batch, maxUnconfirmed)
	if p.unasked += len(batch); p.sent.Last%batchesPerPing == 0 || p.unasked >= bytesPerPing {
		p.ping(false) // keeps the history short at any rate
	}
	return nil
}

// confirm forgets what a pong says has arrived, and sends again what it says is lost.
func (p *Peer) confirm(pong *wire.Message) {
	p.sent.Forget(pong.Up)
	p.confirmed = [2]uint64{pong.Up, uint64(pong.UpBytes)}
	p.reportUnsent()
	if pong.Up < pong.Expected && p.resending.take(p.ponged, p.now()) {
		p.sent.Resend(p.conn, p.subject, pong.Up, pong.UpBytes)
		p.resending.stamp = p.ping(false)
	}
}

// Close waits for the server to confirm the last batches, for as long as it confirms
// more, and says goodbye. It returns how many batches may not have arrived.
func (p *Peer) Close() (unconfirmed uint64) {
	if p.conn == nil {
		return 0
	}
	for p.awaitConfirmation() {
	}
	p.stop()
	_ = p.task.Wait() // it returns no error
	p.mu.Lock()
	// After an end, no frame of the server's would take them.
	if p.ended == nil {
		if unconfirmed = uint64(p.sent.Len()) + p.unsent; p.joined() {
			p.tell(wire.Message{Kind: wire.Bye})
		}
		p.end(errClosed)
	}
	p.mu.Unlock()
	p.conn.Close()
	p.conn = nil
	return unconfirmed
}

var errClosed = errors.New("remote: the connection has been closed")

// awaitConfirmation reports whether the server has confirmed some more, but not all.
func (p *Peer) awaitConfirmation() bool {
	done := func() bool { return !p.joined() || p.sent.Len() == 0 || p.ended != nil }
	p.mu.Lock()
	before := p.confirmed
	if !done() {
		p.ping(false)
	}
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if p.until(ctx, done) == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.confirmed != before
}
