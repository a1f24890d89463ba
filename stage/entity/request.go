package entity

// Kind says what a [Request] asks for.
type Kind uint8

// The kinds of request.
const (
	Run          Kind = iota // run the action
	ListActions              // list the entity's actions
	ListEntities             // list the entities whose names hold Name, in any case
)

// MaxListed is the most entities in one [Response].
const MaxListed = 200

// Request is the event that asks the [Stage] for an action, on behalf of this process.
type Request struct {
	Entity ID
	Name   string // the entity's name, which counts instead if it is set
	Action Action
	Where  Where
	Kind   Kind

	// If either is set, the request is answered, and its Responses carry both.
	// Without an answer, a failure is logged.
	Sender string
	Tag    uint64
}

// Response is the event that answers a [Request] or a [Remote]. Each process that ran it gives one.
type Response struct {
	Sender string
	Tag    uint64
	To     Origin // who asked
	By     Origin // who answers: the Stage leaves it Here, and the carrier sets it on arrival

	Entity  ID
	Handled int
	Replies []Reply
	Error   string // everything that went wrong, handlers' failures included

	Actions  []ActionInfo // for ListActions
	Entities []Info       // for ListEntities: the first MaxListed, named ones first
	Matches  int          // for ListEntities: how many there are in all
}

// Info names an entity in a listing.
type Info struct {
	ID   ID
	Name string
}

// Forward is the event in which the [Stage] hands a request to whatever carries
// it to other processes. Its Where holds only the places that are not this one.
// Name is set if the entity has one, since IDs match only between worlds built alike.
type Forward struct{ Request }

// Remote is the event in which a carrier hands the [Stage] another process's
// request. It runs here, whatever its Where says, if [World.Grant] has given the entity to From.
// The carrier sets From to the sender's authenticated identity, so no peer may be allowed to write this topic, nor Request.
type Remote struct {
	From Origin
	Request
}

func (r *Request) wantsAnswer() bool { return r.Sender != "" || r.Tag != 0 }

func (w *World) target(r Request) (ID, error) {
	if r.Name != "" {
		return w.Find(r.Name)
	}
	if !w.Alive(r.Entity) {
		return 0, gone(r.Entity)
	}
	return r.Entity, nil
}

func (w *World) run(from Origin, r Request) (Result, error) {
	e, err := w.reach(from, r)
	if err != nil {
		return Result{}, err
	}
	return w.ExecFrom(from, e, r.Action)
}
