package remote

// This file is a peer's own stream of batches, and its end.

import (
	"context"
	"errors"
	"fmt"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	maxUnconfirmed = 1 << 16 // batches
	batchesPerPing = 256
	bytesPerPing   = 1 << 20
)

// congested reports whether the history might have no room for one more batch.
func (p *peer) congested() bool {
	return p.sent.last-p.sent.forgotten() >= maxUnconfirmed || p.sent.bytes > maxHistoryBytes-MaxBatch
}

// awaitRoom waits until send would keep a batch. A unit can afford to, and a client's frame cannot.
func (p *peer) awaitRoom(ctx context.Context) error {
	return p.until(ctx, func() bool { return !p.congested() })
}

// send sends the batch that fill appends sections to, given the server's index of each topic.
func (p *peer) send(frame uint64, fill func(batch []byte, index []int) ([]byte, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended != nil {
		return nil
	}
	if !p.joined() || p.congested() {
		p.unsent++
		return nil
	}
	header := wire.Header{Stream: wire.Up, Session: p.greeting.Session, Seq: p.sent.last + 1, Frame: frame}
	batch, err := fill(header.Append(p.sent.blank()), p.outbound)
	if err != nil {
		return err
	}
	if limit := min(p.welcome.MaxBytes, MaxBatch); len(batch) > limit {
		return fmt.Errorf("remote: this frame's batch for server %q takes %d bytes, but its limit is %d; send less in a frame, or raise Limits.BatchBytes", p.server, len(batch), limit)
	}
	p.conn.post(p.subject, batch)
	p.sent.add(batch, maxUnconfirmed)
	if p.unasked += len(batch); p.sent.last%batchesPerPing == 0 || p.unasked >= bytesPerPing {
		p.ping(false) // keeps the history short at any rate
	}
	return nil
}

// close waits briefly for the server to confirm the last batches, and says goodbye.
func (p *peer) close() {
	if p.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	asked := false
	err := p.until(ctx, func() bool {
		confirmed := !p.joined() || p.sent.forgotten() == p.sent.last
		if !confirmed && !asked {
			asked = true
			p.ping(false)
		}
		return confirmed
	})
	if errors.Is(err, context.DeadlineExceeded) {
		p.log.Warn("closing before the server has confirmed the last batches")
	}
	p.stop()
	_ = p.task.Wait() // it returns no error
	if p.joined() && p.ended == nil {
		p.conn.tell(p.subject, wire.Message{Kind: wire.Bye, Session: p.greeting.Session})
	}
	p.conn.close()
}
