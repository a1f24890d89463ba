// Package remote runs stages in other processes and on other machines, over NATS.
//
// A pipeline with a [Server] owns the ticks and the one order of events. Two kinds
// of process join it.
//
// A unit runs one of its stages, unchanged. The server calls [Server.Add] in place
// of Pipeline.Add, with the same options, and the other process calls [Serve]:
//
//	server := remote.NewServer(p, remote.Config{Broker: remote.BrokerConfig{Listen: ":4222"}})
//	server.Add("physics", &Physics{}, remote.Unit{}, stage.After("input"))
//
//	at := remote.Endpoint{URL: "nats://127.0.0.1:4222"}
//	at.Name = "game.units.physics"
//	err := remote.Serve(ctx, at, &Physics{}, remote.ServeOptions{})
//
// A client has a pipeline of its own, and trades the topics of a [Role]. The server
// calls [Server.Admit], and any number of processes call [Join]:
//
//	players := remote.Role{
//		Name: "players",
//		Down: []remote.Topic{remote.Snapshots[World](), remote.Events[Hit]()},
//		Up:   []remote.Topic{remote.Signed[Input]()}, // the server reads remote.From[Input]
//	}
//
// Every batch is numbered. A lost one is sent again or reported, and none counts
// twice. Joins, time-outs and refusals are [Status] events. All of it goes in the
// journal, so a networked run replays in one process.
//
// A server starts a [Broker] on loopback unless it is given a URL. Each process has
// [Credentials] that bind it to its own subjects. On one machine they come from
// [LocalKey], and nothing needs setting up. Many servers in one process share a [Hub].
//
// This package joins pipelines to the protocol. The protocol itself is in the packages
// under internal, which deal only in bytes: wire is the form of messages, transport
// moves them, host is the server's side, peer the joining side, and broker the NATS server.
package remote
