package netplay

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/pipeline"
)

// HostOptions are the options of [Host].
type HostOptions struct {
	Dedicated  bool              // the host has no seat
	Name       string            // of its own player
	Players    int               // seats, its own included; 0 is 8
	Spectators int               // 0 is 16, and a negative number is none
	Settings   map[string]string // what a guest needs to build the same pipeline
	Grace      time.Duration     // how long a seat is kept for a player who has dropped out; 0 is a minute

	// Secret goes into the invite, and must be hard to guess. "" is a random one.
	Secret string
	// Admit, if not nil, judges each guest that has the invite, and the guest is shown its error.
	// It runs in the background, and may be called for several at once.
	Admit func(Applicant) error
}

// Applicant is a guest that asks to come in.
type Applicant struct {
	Name, Token string // as it gave them to Dial
	Spectator   bool
}

// keptResults is for how many frames a host can tell a guest where a desync began.
const keptResults = 128

// Host makes the pipeline the host of a new match on a listener, which may have any number.
// The plan must be one that can be saved. In a replay it only stands in for the players.
func Host[T any](p *pipeline.Pipeline, l *Listener, options HostOptions) *Session[T] {
	if options.Players < 0 || options.Players > MaxPlayers {
		panic(fmt.Sprintf("netplay: HostOptions.Players is %d, but must be from 1 to %d, or 0 for 8", options.Players, MaxPlayers))
	}
	s := newSession[T](p, l.machine)
	options.Players, options.Spectators = cmp.Or(options.Players, 8), max(cmp.Or(options.Spectators, 16), 0)
	options.Grace, options.Secret = cmp.Or(options.Grace, time.Minute), cmp.Or(options.Secret, rand.Text())
	h := &host{member: s.member, HostOptions: options, listener: l, places: make([]place, options.Players), config: p.Config()}
	if !options.Dedicated {
		s.status.Player, s.published.Player = 0, 0
		h.places[0] = place{taken: true, name: options.Name}
	}
	s.engine, s.invite = rollback.Attach(p, rollback.Host, 0, h), l.open(h)
	return s
}

type host struct {
	*member
	HostOptions
	listener *Listener
	config   pipeline.Config

	doorMu   sync.Mutex
	arrivals []*peer
	inside   int // peers, arrivals included
	shut     bool

	peers  []*peer
	places []place
	seats  roster
	next   record // the changes of the frame to come
	events []Presence
	begun  bool   // its seats are those of the simulation
	number uint64 // of the frame after the last that ran

	// The last frames. A guest that lacks more of them than fit a datagram gets those reliably.
	records [maxUnreceived][]byte
	results [keptResults][]byte

	inbox   []incoming
	scratch []byte
	packed  func() ([]byte, error) // this tick's checkpoint
}

// A place is a seat, as the host knows it.
type place struct {
	taken     bool
	key, name string
	peer      *peer         // nil while the player is away, and for the host's own
	until     time.Duration // it is kept for them
}

// admit answers a hello, on any goroutine. Unless it refuses, it takes over the link.
func (h *host) admit(hi hello, l *link) welcome {
	if h.Admit != nil {
		if err := h.Admit(Applicant{hi.Name, hi.Token, hi.Spectate}); err != nil {
			return welcome{Refusal: cmp.Or(err.Error(), "the host has refused")}
		}
	}
	h.doorMu.Lock()
	defer h.doorMu.Unlock()
	switch {
	case h.shut:
		return welcome{Refusal: "the match is over"}
	case h.inside >= 2*h.Players+h.Spectators: // a player may come back before the old link is known to be dead
		return welcome{Refusal: "the match is full"}
	}
	w := welcome{Seed: h.config.Seed, Rate: h.config.Rate, Settings: h.Settings}
	l.send(outgoing{data: jsonMessage(kindWelcome, w), reliable: true}, h.now())
	h.inside, h.arrivals = h.inside+1, append(h.arrivals, &peer{link: l, hello: hi, player: Nobody})
	return w
}

func (h *host) takeArrivals(now time.Duration, gone int) {
	h.doorMu.Lock()
	defer h.doorMu.Unlock()
	for _, g := range h.arrivals {
		g.heard = now
	}
	h.peers, h.arrivals, h.inside = append(h.peers, h.arrivals...), nil, h.inside-gone
}

// Tick implements rollback.Session.
func (h *host) Tick() error {
	now, number := h.now(), h.engine.Number()
	before := len(h.peers)
	h.peers = slices.DeleteFunc(h.peers, func(g *peer) bool { return g.gone })
	h.takeArrivals(now, before-len(h.peers))
	if jumped := h.engine.Jumped() || number != h.number; jumped || !h.begun {
		if !jumped && number == 0 {
			h.keepBase()
		}
		h.followJump(number)
	}
	h.begun, h.packed = true, nil
	h.sample()
	for _, g := range h.peers {
		h.listen(g, now)
	}
	for _, g := range h.peers {
		h.answer(g, now)
	}
	if err := h.fixInputs(number, now); err != nil {
		return err
	}
	h.events = h.seats.apply(h.next.changes, h.zero, h.events[:0])
	h.post(h.seats, h.events)
	failure := h.engine.Run(rollback.Frame{})
	if h.engine.Number() != number+1 { // it did not run, or an observer has restored the pipeline
		h.next.changes, h.begun = h.next.changes[:0], false
		return failure
	}

	r := &h.next
	var err error
	if r.outside, err = h.engine.AppendOutside(r.outside[:0]); err != nil {
		return err
	}
	r.hash, r.last, h.number = uint16(h.engine.Hash()), h.engine.Stopping(), number+1
	h.records[number%maxUnreceived] = r.append(h.records[number%maxUnreceived][:0])
	h.results[number%keptResults] = append(h.results[number%keptResults][:0], h.engine.Results()...)
	news := len(r.changes) > 0 || len(r.outside) > 0 || r.last
	r.changes = r.changes[:0]
	now = h.now()
	for _, g := range h.peers {
		if news || h.number-g.sentTo >= uint64(h.quietFrames()) || h.number-g.received == maxUnreceived {
			h.sendFrames(g, now, false)
		}
	}
	h.status.Confirmed = h.number
	h.publish()
	return failure
}

// followJump follows the start or a restore, whose state may have other players than the match has.
func (h *host) followJump(number uint64) {
	h.number = number
	for _, g := range h.peers {
		if g.early = nil; g.epoch > 0 {
			g.epoch++ // what is on its way counts frames as they were
			g.asked, g.healing, g.nextState, g.stamped = true, false, 0, false
			g.received, g.sentTo, g.inputs, g.inputsTo = number, number, g.inputs[:0], 0
		}
	}
	var seated []Presence
	for i, place := range h.places {
		if is := (Presence{Player(i), Joined, place.name}); place.taken {
			if place.peer == nil && is.Player != h.status.Player {
				is.Change = Dropped
			}
			seated = append(seated, is)
		}
	}
	h.seats = h.seats[:0]
	for _, was := range h.census {
		h.seats.apply([]change{{player: was.Player, data: h.zero}}, h.zero, nil)
	}
	for _, e := range h.census.changesTo(seated) {
		h.next.changes = append(h.next.changes, change{e.Player, e.Change, []byte(e.Name)})
	}
}

func (h *host) note(player Player, kind Change) {
	h.next.changes = append(h.next.changes, change{player, kind, []byte(h.places[player].name)})
}

// fixInputs adds what each player holds in the frame to its changes.
func (h *host) fixInputs(frame uint64, now time.Duration) (err error) {
	announced := len(h.next.changes)
	for i := range h.places {
		player, place, input := Player(i), &h.places[i], h.zero
		switch {
		case !place.taken:
			continue
		case player == h.status.Player:
			if input, err = h.own(); err != nil {
				return err
			}
		case place.peer != nil:
			input = place.peer.inputFor(frame, now, h.zero)
		case now >= place.until:
			h.vacate(player)
			continue
		}
		was := h.seats.of(player)
		if slices.ContainsFunc(h.next.changes[:announced], func(c change) bool { return c.player == player }) {
			was = h.zero
		}
		if !bytes.Equal(input, was) {
			h.next.changes = append(h.next.changes, change{player: player, data: input})
		}
	}
	return nil
}

func (h *host) vacate(player Player) {
	h.note(player, Left)
	h.places[player] = place{}
}

// placeFor returns the seat that is kept for a player, or else one that is free, or else -1.
func (h *host) placeFor(g *peer) int {
	if i := slices.IndexFunc(h.places, func(p place) bool { return p.taken && p.key == g.Key && g.Key != "" }); i >= 0 {
		return i
	}
	return slices.IndexFunc(h.places, func(p place) bool { return !p.taken })
}

// seat finds a guest its place, or says why there is none.
func (h *host) seat(g *peer, now time.Duration) (refusal string) {
	if g.Spectate {
		watching := 0
		for _, other := range h.peers {
			if other.Spectate && other.epoch > 0 && !other.gone {
				watching++
			}
		}
		if watching >= h.Spectators {
			return "the match has no room for another spectator"
		}
		return ""
	}
	i := h.placeFor(g)
	if i < 0 {
		return fmt.Sprintf("the match is full: all its %d seats are taken", len(h.places))
	}
	if !h.places[i].taken {
		h.places[i] = place{taken: true, key: g.Key, name: g.Name}
		h.note(Player(i), Joined)
	} else if old := h.places[i].peer; old != nil {
		old.player = Nobody
		h.dismiss(old, now, "the player has come back on another link")
	} else {
		h.note(Player(i), Returned)
	}
	g.player, h.places[i].peer = Player(i), g
	return ""
}

func (m *member) inputLayout() uint64 {
	text, _ := json.Marshal(m.codec.Layout()) // A layout always marshals.
	return xxhash.Sum64(text)
}

// Close implements rollback.Session.
func (h *host) Close(failure error) {
	defer h.listener.shut(h)
	h.doorMu.Lock()
	h.shut = true
	h.doorMu.Unlock()
	now, reason := h.now(), ""
	if h.takeArrivals(now, 0); failure != nil {
		reason = "the host has failed" // the error's text may hold the host's paths and secrets
	}
	for _, g := range h.peers {
		h.sendFrames(g, now, true)
		h.dismiss(g, now, reason)
	}
	for _, g := range h.peers {
		g.await()
	}
	h.end()
}
