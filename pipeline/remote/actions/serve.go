package actions

import (
	"errors"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// Serve makes world the server's. A client's action for the server itself needs a
// grant, and passes entity.Stage.Admit. One for its peers goes on only if mayRelay
// returns nil for it; the error goes back as the response. A nil mayRelay passes none.
//
// Each client may answer a relayed request once, and has at least a simulated minute
// for that. The server discards any other response.
func Serve(p pipeline.Scope, world *entity.World, mayRelay func(entity.Remote) error) {
	world.SetRole(entity.AsServer)
	if mayRelay == nil {
		mayRelay = func(entity.Remote) error { return errNoRelay }
	}
	// Only "(actions in)" is inline, so the two never run at once.
	var open questions
	p.Add("(actions in)", stage.New(func(s *stage.Setup) stage.Func {
		s.State("questions", &open)
		return takeFromClients(s, &open, mayRelay)
	}), stage.Inline())
	p.Add("(actions out)", stage.New(func(s *stage.Setup) stage.Func { return sendToClients(s, &open) }), stage.Uses(world), stage.Stateless())
}

var errNoRelay = errors.New("it relays no actions between clients (actions.Serve takes a function that says which may pass)")

func takeFromClients(s *stage.Setup, open *questions, mayRelay func(entity.Remote) error) stage.Func {
	calls, answers := stage.Read[remote.From[Call]](s), stage.Read[remote.From[Answer]](s)
	remotes, responses := stage.Write[entity.Remote](s), stage.Write[entity.Response](s)
	relays := stage.Write[Relay](s)
	return func(f *stage.Frame) error {
		open.expire(f.Time)
		for _, call := range calls.Events() {
			r := entity.Remote{From: entity.Origin(call.Client), Request: entity.Request(call.Event)}
			if r.Where&entity.Server != 0 {
				remotes.Emit(r)
			}
			if r.Where&entity.Peers == 0 {
				continue
			}
			if err := mayRelay(r); err != nil {
				responses.Emit(entity.Response{Sender: r.Sender, Tag: r.Tag, To: r.From, Error: "the server did not pass it on: " + err.Error()})
				continue
			}
			open.ask(r)
			relays.Emit(Relay(r))
		}
		for _, answer := range answers.Events() {
			response := entity.Response(answer.Event)
			response.By = entity.Origin(answer.Client)
			if !open.answer(response) {
				continue
			}
			if response.To == Server {
				response.To = entity.Here
			}
			responses.Emit(response)
		}
		return nil
	}
}

func sendToClients(s *stage.Setup, open *questions) stage.Func {
	forwards, responses := stage.Read[entity.Forward](s), stage.Read[entity.Response](s)
	relays, replies := stage.Write[Relay](s), stage.Write[remote.To[Reply]](s)
	return func(*stage.Frame) error {
		for _, forward := range forwards.Events() {
			r := entity.Remote{From: Server, Request: forward.Request}
			open.ask(r)
			relays.Emit(Relay(r))
		}
		for _, response := range responses.Events() {
			if to := response.To; !to.IsLocal() {
				if response.By.IsLocal() {
					response.By = Server
				}
				replies.Emit(remote.To[Reply]{Client: string(to), Event: Reply(response)})
			}
		}
		return nil
	}
}

// questions are the relayed requests that may still be answered. Without them, a
// client could send its peers, or the server's own stages, whatever it liked as a response.
type questions struct {
	recent, older map[question]*tally
	since         time.Duration // when recent was begun
}

type question struct {
	from   entity.Origin
	sender string
	tag    uint64
}

// tally allows for a sender that uses one tag for many requests.
type tally struct {
	asked    int
	answered map[entity.Origin]int
}

const answerWithin = time.Minute

func (q *questions) expire(now time.Duration) {
	if now-q.since >= answerWithin {
		q.recent, q.older, q.since = nil, q.recent, now
	}
}

func (q *questions) find(key question) *tally {
	if t := q.recent[key]; t != nil {
		return t
	}
	return q.older[key]
}

func (q *questions) ask(r entity.Remote) {
	if r.Sender == "" && r.Tag == 0 {
		return // it wants no answer
	}
	key := question{r.From, r.Sender, r.Tag}
	t := q.find(key)
	if t == nil {
		t = &tally{answered: map[entity.Origin]int{}}
	}
	if q.recent == nil {
		q.recent = map[question]*tally{}
	}
	t.asked++
	q.recent[key] = t
}

// answer counts a response, and reports whether one was due.
func (q *questions) answer(r entity.Response) bool {
	t := q.find(question{r.To, r.Sender, r.Tag})
	if t == nil || r.By == r.To || t.answered[r.By] >= t.asked {
		return false
	}
	t.answered[r.By]++
	return true
}
