package remote

import (
	"fmt"
	"reflect"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// From is a client's event, as the server's stages read it on a [Signed] topic.
type From[T any] struct {
	Client string // its role and id, such as "players.alice", as the broker authenticated them
	Event  T
}

// To is an event for one client, as the server's stages emit it on a [Private] topic.
type To[T any] struct {
	Client string
	Event  T
}

// Topic is a topic that crosses between a server and the clients of a [Role].
type Topic struct {
	client, server core.Channel
	// With an envelope, the server's values start with a client's name, and hold the event at offset.
	envelope envelope
	offset   uintptr
	mistake  error
}

type envelope uint8

const (
	plain envelope = iota
	signed
	private
)

// Events is a topic of events of type T, the same on both sides.
func Events[T any](name ...stage.Topic) Topic {
	return newTopic(name, core.EventsOf[T], core.EventsOf[T], plain, 0)
}

// Snapshots is a topic of the server's snapshots of type T. A client gets the
// newest when it joins, and each later one.
func Snapshots[T any](name ...stage.Topic) Topic {
	return newTopic(name, core.SnapshotsOf[T], core.SnapshotsOf[T], plain, 0)
}

// Signed is a topic on which a client emits T, and the server reads From[T].
func Signed[T any](name ...stage.Topic) Topic {
	return newTopic(name, core.EventsOf[T], core.EventsOf[From[T]], signed, reflect.TypeFor[From[T]]().Field(1).Offset)
}

// Private is a topic on which the server emits To[T], and that one client reads T.
// An event for a client that is not there is discarded.
func Private[T any](name ...stage.Topic) Topic {
	return newTopic(name, core.EventsOf[T], core.EventsOf[To[T]], private, reflect.TypeFor[To[T]]().Field(1).Offset)
}

func newTopic(names []stage.Topic, client, server func(string) core.Channel, e envelope, offset uintptr) Topic {
	name := ""
	if len(names) > 0 {
		name = string(names[0])
	}
	t := Topic{client: client(name), server: server(name), envelope: e, offset: offset}
	if len(names) > 1 {
		t.mistake = fmt.Errorf("%v was given the names %q; give it one at most", t.client.Key.Type, names)
	}
	return t
}

func plainTopic(c core.Channel) Topic { return Topic{client: c, server: c} }
