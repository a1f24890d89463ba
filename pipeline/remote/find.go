package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// About is what a server tells those who look for it.
type About struct {
	Name    string      `json:"name"`
	Version int         `json:"version"` // of the protocol
	Rate    float64     `json:"rate"`
	Frames  uint64      `json:"frames"`
	Roles   []Occupancy `json:"roles"`
	Units   []Occupancy `json:"units"`
}

// Occupancy says how many have joined as a role or a unit.
type Occupancy struct {
	Name   string `json:"name"`
	Joined int    `json:"joined"`
	Seats  int    `json:"seats"`
}

// Find returns, by name, the servers that answer within the given time. The key and
// a server's credentials find all, and those of a role, a client or a unit only their own.
func Find(ctx context.Context, at Endpoint, wait time.Duration) ([]About, error) {
	config, err := at.dialing(slog.Default())
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	config.Patience, config.Failed = 0, fail
	conn, err := transport.Dial(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	own := ""
	if server, _, below := strings.Cut(at.Name, "."); below {
		own = server
	}
	answers := make(chan *nats.Msg, 4096)
	if err := conn.Forward(answers, wire.AboutSubject(cmp.Or(own, "*"))); err != nil {
		return nil, err
	}
	found, pieces := map[string]About{}, map[string]*wire.Assembler{}
	again, done := time.NewTicker(max(wait/4, 10*time.Millisecond)), time.After(wait)
	defer again.Stop()
	for conn.Post(wire.Find, transport.Whole([]byte(own))); ; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-done:
			return slices.SortedFunc(maps.Values(found), func(a, b About) int { return cmp.Compare(a.Name, b.Name) }), nil
		case <-again.C:
			conn.Post(wire.Find, transport.Whole([]byte(own)))
		case msg := <-answers:
			if piece, ok := wire.ParsePiece(msg.Data); ok {
				pieces[msg.Subject] = cmp.Or(pieces[msg.Subject], new(wire.Assembler))
				msg.Data, _ = pieces[msg.Subject].Add(piece, wire.MaxControl, new(wire.Spare)) // a larger one is no answer
			}
			if about, ok := readAbout(msg.Subject, msg.Data); ok {
				found[about.Name] = about
			}
		}
	}
}

// readAbout takes the server's name from the subject, and only names that are safe to print.
func readAbout(subject string, text []byte) (about About, ok bool) {
	ok = json.Unmarshal(text, &about) == nil
	about.Name = strings.Split(subject, ".")[1]
	for _, o := range slices.Concat(about.Roles, about.Units, []Occupancy{{Name: about.Name}}) {
		ok = ok && wire.CheckName("name", o.Name) == nil
	}
	return about, ok
}

// About describes the server now. After the pipeline's start, any goroutine may call it.
func (s *Server) About() About {
	about := About{Name: s.config.Name, Version: wire.Version, Rate: s.world.Rate, Frames: s.pipeline.Stats().Frames}
	for _, g := range s.host.Groups() {
		if g.Role == wire.Units {
			about.Units = append(about.Units, Occupancy{g.ID, g.Joined(), 1})
		} else {
			about.Roles = append(about.Roles, Occupancy{g.Role, g.Joined(), g.Seats})
		}
	}
	return about
}

func (s *Server) aboutJSON() []byte {
	text, _ := json.Marshal(s.About()) // it holds only plain data
	return text
}
