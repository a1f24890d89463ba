package netplay

// A late guest waits for the state more than for all else, the more so as lost packets slow a stream down. Two things shorten that:
//   - The state is packed against the base, which is the checkpoint before frame 0. A guest has
//     built the same world, so what has not changed since does not travel.
//   - It sets out as soon as a guest is let in, while that is still building its pipeline.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/framerail/framerail/pipeline"
)

// leastBased is the size below which a checkpoint is not worth an encoder of its own.
const leastBased = 16 << 10

var errOtherBase = errors.New("the state was packed against another base")

// packer's options are constants, so it cannot fail.
var packer = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithLowerEncoderMem(true))
	return e
})

// pack returns a uint64 hash of the base, or 0 for none, and then the checkpoint in Zstandard. base may be nil.
func pack(checkpoint []byte, base func() ([]byte, error)) []byte {
	if base != nil && len(checkpoint) >= leastBased {
		if dictionary, err := base(); err == nil {
			if e, err := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(1, dictionary), zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1)); err == nil {
				return e.EncodeAll(checkpoint, binary.LittleEndian.AppendUint64(nil, xxhash.Sum64(dictionary)))
			}
		}
	}
	return packer().EncodeAll(checkpoint, make([]byte, 8))
}

func (g *guest) unpack(packed []byte) ([]byte, error) {
	if len(packed) < 8 {
		return nil, errMalformed
	}
	options := []zstd.DOption{zstd.WithDecoderMaxMemory(pipeline.MaxCheckpointSize), zstd.WithDecoderConcurrency(1)}
	if base := binary.LittleEndian.Uint64(packed); base != 0 {
		if g.base == nil {
			return nil, errOtherBase
		}
		own, err := g.base()
		if err != nil || xxhash.Sum64(own) != base {
			return nil, errOtherBase
		}
		options = append(options, zstd.WithDecoderDictRaw(1, own))
	}
	d, err := zstd.NewReader(nil, options...)
	if err == nil {
		defer d.Close()
		packed, err = d.DecodeAll(packed[8:], nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return packed, nil
}

// keepBase comes before frame 0. A guest keeps it even if its first state has no use for it, since a state may grow.
func (m *member) keepBase() {
	if marshal, err := m.engine.Save(); err == nil {
		m.base = sync.OnceValues(marshal)
	}
}

// sendPacked sends the present state after a prefix. The frame only copies that, once for all its guests.
func (h *host) sendPacked(g *peer, prefix []byte, now time.Duration) {
	if h.packed == nil {
		marshal, err := h.engine.Save()
		base := h.base
		h.packed = sync.OnceValues(func() (data []byte, _ error) {
			if err == nil {
				data, err = marshal()
			}
			if err != nil {
				h.logger.Error("the match's state cannot be sent to a guest", "error", err)
			}
			return pack(data, base), err
		})
	}
	packed := h.packed
	g.send(outgoing{reliable: true, make: func() []byte {
		data, err := packed()
		if err != nil {
			return append([]byte{kindEnd}, "the host cannot send the match's state; its log has the cause"...)
		}
		return append(prefix, data...)
	}}, now)
}

// An earlyState has been sent to a guest that had yet to ask.
type earlyState struct {
	frame uint64
	seats roster
}

// answer sends the state to a guest that has asked for it, or soon will.
func (h *host) answer(g *peer, now time.Duration) {
	// A rollback to frame 0 would lose Presentation stages' waiting events, which have no frame before it to belong to.
	if g.gone || now < g.nextState || h.number == 0 {
		return
	}
	if !g.asked {
		if g.epoch == 0 && g.early == nil && !g.Spectate && h.placeFor(g) >= 0 {
			g.early = &earlyState{h.number, slices.Clone(h.seats)}
			h.sendPacked(g, []byte{kindEarlyState}, now)
		}
		return
	}
	if g.epoch == 0 {
		if refusal := h.seat(g, now); refusal != "" {
			h.dismiss(g, now, refusal)
			return
		}
	}
	h.sendFrames(g, now, true)
	g.asked, g.epoch, g.received, g.nextState = false, g.epoch+1, h.number, now+stateInterval*time.Duration(1+min(g.asks, 15))
	head := stateHead{Epoch: g.epoch, Player: g.player, Seats: h.seats, Healing: g.healing, Results: g.results, Simulation: h.engine.Simulation(), Input: h.inputLayout()}
	early := g.early
	if g.early = nil; early != nil && h.number-early.frame < maxUnreceived { // the frames since are still kept
		head.Seats, g.received = early.seats, early.frame
		g.send(outgoing{data: appendBytes([]byte{kindState}, jsonMessage(kindState, head)), reliable: true}, now)
		return
	}
	h.sendPacked(g, appendBytes([]byte{kindState}, jsonMessage(kindState, head)), now)
}
