package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
)

// network is this process's part in a game of several. Every process runs the whole game.
type network struct {
	netplay.Flags
	open func(*pipeline.Pipeline) (*netplay.Session[Controls], error) // nil is as the flags say
}

func (n *network) isGuest() bool { return n.Join+n.Spectate != "" }

func (n *network) isUsed() bool { return n.Serve != "" || n.isGuest() }

// connect checks the flags. A guest then takes the game's settings from its host.
func (a *arena) connect(s *bench.Settings) error {
	n := &a.network
	switch err := n.Check(); {
	case err != nil:
		return bench.Usagef("%v", err)
	case !n.isUsed():
		return nil
	case s.Replay != "":
		return bench.Usagef("--replay uses no network, so leave out --serve, --join and --spectate")
	case n.isGuest() && (a.console || a.inspector):
		return bench.Usagef("a guest can send only its keys, so --console and --inspector are the host's")
	}
	s.Hash, a.quickSave = true, ""
	n.HostOptions = netplay.HostOptions{Players: maxPlayers, Settings: a.settings()}
	host, err := n.Dial(context.Background())
	if host == nil {
		return err
	}
	s.Config.Rate = host.Rate()
	for _, name := range []string{"bots", "crates"} {
		if s.Flags[name] = host.Settings()[name]; flag.Set(name, s.Flags[name]) != nil {
			host.Close()
			return fmt.Errorf("the host does not say how many %s there are, so its game is not the arena", name)
		}
	}
	return nil
}

// settings are the flags that a guest takes from its host.
func (a *arena) settings() map[string]string {
	return map[string]string{"bots": strconv.Itoa(a.bots), "crates": strconv.Itoa(a.crates)}
}

func (n *network) session(p *pipeline.Pipeline) (*netplay.Session[Controls], error) {
	if n.open != nil {
		return n.open(p)
	}
	return netplay.Open[Controls](context.Background(), p, &n.Flags)
}
