package remote

import (
	"cmp"
	"maps"
	"slices"

	"github.com/framerail/framerail/stage"
)

// Digest is the hash of some state that several processes should agree on, as of
// one of the server's frames. A unit sends one under [Unit].Compare, and a client
// on a Signed[Digest] topic. A stage of the server's own may emit one too.
type Digest struct {
	Name  string
	Frame uint64
	Hash  uint64
}

// Drift is the event that names a process whose state has come to differ.
type Drift struct {
	Peer           string
	Name           string
	Frame          uint64 // the first that differs
	Hash, Expected uint64
	// Disputed is set if there was no majority, so that Peer may be the one that is right.
	Disputed bool
}

// Coherence returns a stage that compares digests, once those of a frame have had
// the given number of frames to arrive. The server's own is right if there is
// one, and otherwise the majority's. It emits and logs one [Drift] each time that
// a process stops agreeing. A digest that comes too late is not compared.
func Coherence(frames int) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		c := &coherence{wait: uint64(max(frames, 0)), ballots: map[uint64]map[string]ballot{}, drifted: map[[2]string]bool{}}
		own, others, statuses := stage.Read[Digest](s), stage.Read[From[Digest]](s), stage.Read[Status](s)
		drifts, log := stage.Write[Drift](s), s.Logger()
		return func(f *stage.Frame) error {
			for _, status := range statuses.Events() {
				if status.Change == Left || status.Change == Lost {
					maps.DeleteFunc(c.drifted, func(key [2]string, _ bool) bool { return key[0] == status.Peer })
				}
			}
			for _, d := range own.Events() {
				c.vote("", d, f.Number)
			}
			for _, d := range others.Events() {
				c.vote(d.Client, d.Event, f.Number)
			}
			for ; c.judged+c.wait <= f.Number; c.judged++ {
				for _, drift := range c.judge(c.judged) {
					drifts.Emit(drift)
					log.Warn("a process has drifted", "peer", drift.Peer, "state", drift.Name, "frame", drift.Frame, "disputed", drift.Disputed)
				}
			}
			return nil
		}
	})
}

// ballot is each process's hash of one state in one frame. The server is "".
type ballot map[string]uint64

type coherence struct {
	wait    uint64
	judged  uint64                       // the first frame that is still open
	ballots map[uint64]map[string]ballot // by frame and name
	drifted map[[2]string]bool           // by peer and name
}

func (c *coherence) vote(peer string, d Digest, now uint64) {
	if d.Frame < c.judged || d.Frame > now {
		return
	}
	if c.ballots[d.Frame] == nil {
		c.ballots[d.Frame] = map[string]ballot{}
	}
	if c.ballots[d.Frame][d.Name] == nil {
		c.ballots[d.Frame][d.Name] = ballot{}
	}
	c.ballots[d.Frame][d.Name][peer] = d.Hash
}

func (c *coherence) judge(frame uint64) (drifts []Drift) {
	for name, votes := range c.ballots[frame] {
		if len(votes) < 2 {
			continue
		}
		expected, decided := votes.winner()
		for peer, hash := range votes {
			key := [2]string{peer, name}
			if decided && hash == expected {
				delete(c.drifted, key)
			} else if !c.drifted[key] {
				c.drifted[key] = true
				drifts = append(drifts, Drift{peer, name, frame, hash, expected, !decided})
			}
		}
	}
	delete(c.ballots, frame)
	slices.SortFunc(drifts, func(a, b Drift) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Peer, b.Peer)) })
	return drifts
}

func (b ballot) winner() (hash uint64, decided bool) {
	if own, ok := b[""]; ok {
		return own, true
	}
	counts := map[uint64]int{}
	for _, hash := range b {
		if counts[hash]++; counts[hash]*2 > len(b) {
			return hash, true
		}
	}
	return 0, false
}
