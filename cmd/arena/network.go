package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/actions"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// The server runs the game and sends what it looks like. Only players send anything back.
var (
	broadcast  = []remote.Topic{remote.Snapshots[Match](), remote.Events[Cue]()}
	players    = actions.Allow(remote.Role{Name: "players", Down: broadcast, Seats: maxPlayers - 1})
	spectators = actions.Watch(remote.Role{Name: "spectators", Down: broadcast})
)

// network is this process's part in a game of several.
type network struct {
	serve, join, spectate             string
	name, webSocket                   string
	credentials, cert, key, authority string

	role remote.Role
	at   remote.Endpoint // a server takes its broker's credentials and TLS from here
}

func (n *network) addFlags() {
	flag.StringVar(&n.serve, "serve", "", "let others join at `address`; :4222 is that port on loopback")
	flag.StringVar(&n.webSocket, "websocket", "", "with --serve, let browsers join at this `address` too")
	flag.StringVar(&n.join, "join", "", "play in the game at `address`")
	flag.StringVar(&n.spectate, "spectate", "", "watch the game at `address`")
	flag.StringVar(&n.name, "name", "", "with --join or --spectate, your `name`")
	flag.StringVar(&n.credentials, "credentials", "", "between machines, the `file` with the server's key or a client's credentials")
	flag.StringVar(&n.cert, "tls-cert", "", "with --serve, the certificate's PEM `file`")
	flag.StringVar(&n.key, "tls-key", "", "with --serve, the private key's PEM `file`")
	flag.StringVar(&n.authority, "tls-ca", "", "with --join or --spectate, trust the authority in this PEM `file`")
}

func (n *network) isClient() bool { return n.join+n.spectate != "" }

func (n *network) isUsed() bool { return n.serve != "" || n.isClient() }

// prepare checks the flags, and reads the files that they name.
func (n *network) prepare(replaying bool) (err error) {
	switch {
	case n.serve != "" && n.isClient(), n.join != "" && n.spectate != "":
		return bench.Usagef("choose one of --serve, --join and --spectate")
	case n.serve == "" && n.cert+n.key != "", (n.cert == "") != (n.key == ""):
		return bench.Usagef("--tls-cert and --tls-key need each other, and --serve")
	case n.serve == "" && n.webSocket != "":
		return bench.Usagef("--websocket needs --serve")
	case !n.isClient() && n.name+n.authority != "":
		return bench.Usagef("--name and --tls-ca need --join or --spectate")
	case !n.isUsed() && n.credentials != "":
		return bench.Usagef("--credentials needs --serve, --join or --spectate")
	case n.name != "" && n.credentials != "":
		return bench.Usagef("the credentials hold a name, so leave out --name")
	case replaying && n.join != "" && n.name+n.credentials == "":
		return bench.Usagef("to replay a player's journal, give the --credentials that they had")
	}
	n.at.URL = n.join + n.spectate
	if n.role = players; n.spectate != "" {
		n.role = spectators
	}
	if n.credentials != "" {
		n.at.Credentials, err = remote.ReadCredentials(n.credentials)
	} else if n.isClient() {
		n.name = cmp.Or(n.name, fmt.Sprint("guest", os.Getpid()))
		n.at.Name = "game." + n.role.Name + "." + n.name
	}
	if err != nil {
		return err
	}
	if n.isClient() {
		n.at.TLS, err = remote.TrustTLS(n.authority)
	} else {
		n.at.TLS, err = remote.ServerTLS(n.cert, n.key)
	}
	return err
}

// me returns the name that the server knows this process by.
func (n *network) me() entity.Origin {
	if !n.isClient() {
		return entity.Here
	}
	_, name, _ := strings.Cut(n.at.Name, ".")
	return entity.Origin(name)
}

// host opens the game to other processes.
func (n *network) host(p *pipeline.Pipeline, g *game) {
	server := remote.NewServer(p, remote.Config{
		Broker:    remote.BrokerConfig{Listen: n.serve, WebSocket: n.webSocket, Key: n.at.Credentials, TLS: n.at.TLS},
		Listening: func(url string) { fmt.Fprintf(os.Stderr, "arena: others can play with --join %s\n", url) },
	})
	server.Admit(players)
	server.Admit(spectators)
	actions.Serve(p, g.scene.Entities(), nil) // players may not send actions to each other
}

// seatPlayers is the stage that gives each player who joins a racer, until they go.
func (g *game) seatPlayers(s *stage.Setup) stage.Func {
	s.Apply(g.scene.Mutates(), stage.Stateless())
	statuses := stage.Read[remote.Status](s)
	return func(*stage.Frame) (err error) {
		for _, status := range statuses.Events() {
			if !strings.HasPrefix(status.Peer, players.Name+".") {
				continue
			}
			switch who := entity.Origin(status.Peer); status.Change {
			case remote.Joined:
				err = errors.Join(err, g.join(who))
			case remote.Left, remote.Lost:
				g.leave(who)
			}
		}
		return err
	}
}

// visit makes the pipeline a client, whose stages then read the server's Match and Cues as if they were made here.
func (n *network) visit(p *pipeline.Pipeline, world *entity.World) {
	remote.Join(p, n.at, n.role)
	actions.Join(p, world, n.at)
}
