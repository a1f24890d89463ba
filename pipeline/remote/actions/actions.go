// Package actions carries entity actions between a server and its clients, to any
// combination of entity.Local, entity.Server and entity.Peers, and their responses back.
//
// Wrap the role in [Allow] on both sides. The server calls [Serve], and each
// client [Join], after adding the entity.Stage or the scene that they would have alone.
//
// A handler's Call.From is [Server], or a client's name such as "players.alice",
// as the broker authenticated it. No message can claim another.
package actions

import (
	"slices"
	"strings"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// Server is the origin of the server's actions and responses, on a client.
const Server = entity.TheServer

// Call is a client's request on its way to the server.
type Call entity.Request

// Answer is a client's response on its way to the server.
type Answer entity.Response

// Relay is a request on its way to every client but the one that it is from.
type Relay entity.Remote

// Reply is a response on its way to the client that asked.
type Reply entity.Response

// Allow returns the role with the topics that let its clients send and receive actions.
func Allow(role remote.Role) remote.Role {
	role = Watch(role)
	role.Down = append(role.Down, remote.Private[Reply]())
	role.Up = append(slices.Clip(role.Up), remote.Signed[Call](), remote.Signed[Answer]())
	return role
}

// Watch returns the role with the topic on which its clients get the actions sent
// to peers. They send none, and no responses.
func Watch(role remote.Role) remote.Role {
	role.Down = append(slices.Clip(role.Down), remote.Events[Relay]())
	return role
}

// Join makes world a client's. at is what remote.Join was given.
func Join(p pipeline.Scope, world *entity.World, at remote.Endpoint) {
	world.SetRole(entity.AsClient)
	_, self, _ := strings.Cut(at.Name, ".")
	p.Add("(actions in)", stage.New(func(s *stage.Setup) stage.Func {
		relays, replies := stage.Read[Relay](s), stage.Read[Reply](s)
		remotes, responses := stage.Write[entity.Remote](s), stage.Write[entity.Response](s)
		return func(*stage.Frame) error {
			for _, relay := range relays.Events() {
				if relay.From != entity.Origin(self) {
					remotes.Emit(entity.Remote(relay))
				}
			}
			for _, reply := range replies.Events() {
				reply.To = entity.Here
				responses.Emit(entity.Response(reply))
			}
			return nil
		}
	}), stage.Inline(), stage.Stateless())
	p.Add("(actions out)", stage.New(func(s *stage.Setup) stage.Func {
		forwards, responses := stage.Read[entity.Forward](s), stage.Read[entity.Response](s)
		calls, answers := stage.Write[Call](s), stage.Write[Answer](s)
		return func(*stage.Frame) error {
			for _, forward := range forwards.Events() {
				calls.Emit(Call(forward.Request))
			}
			for _, response := range responses.Events() {
				if !response.To.IsLocal() {
					answers.Emit(Answer(response))
				}
			}
			return nil
		}
	}), stage.Uses(world), stage.Stateless())
}
