package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const maxBots = 256

// view is the part of a snapshot that one client gets.
type view struct{ Prize, At geom.Vec }

// network posts the packets that arrive, and sends each bot its view.
type network struct {
	inbox   *pipeline.Inbox[Steer]
	bots    int
	socket  *net.UDPConn
	clients []netip.AddrPort // by ship
	worlds  *stage.View[World]
	packet  []byte
}

func (n *network) Init(s *stage.Setup) (err error) {
	if n.bots < 0 || n.bots > maxBots {
		return fmt.Errorf("--bots is %d, but must be from 0 to %d", n.bots, maxBots)
	}
	n.worlds = stage.Latest[World](s)
	var readers errgroup.Group
	s.Cleanup(readers.Wait) // it runs last, once the sockets are closed
	if n.socket, err = net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
		return err
	}
	s.Cleanup(n.socket.Close)
	readers.Go(func() error {
		return receive(n.socket, func(steer *Steer) { _ = n.inbox.Post(*steer) }) // a full inbox drops it, as UDP may
	})
	for ship := range uint32(n.bots) {
		bot, err := net.DialUDP("udp", nil, n.socket.LocalAddr().(*net.UDPAddr))
		if err != nil {
			return err
		}
		s.Cleanup(bot.Close)
		n.clients = append(n.clients, bot.LocalAddr().(*net.UDPAddr).AddrPort())
		readers.Go(func() error {
			return receive(bot, func(v *view) {
				_ = binary.Write(bot, binary.LittleEndian, Steer{ship, v.Prize.Sub(v.At).Unit()})
			})
		})
	}
	return nil
}

func (n *network) Tick(*stage.Frame) error {
	world := n.worlds.Get()
	for ship, client := range n.clients {
		n.packet, _ = binary.Append(n.packet[:0], binary.LittleEndian, view{world.Prize, world.Ships[ship].At})
		_, _ = n.socket.WriteToUDPAddrPort(n.packet, client) // the next snapshot makes up for a lost one
	}
	return nil
}

// receive handles each packet that holds a T, until the socket is closed.
func receive[T any](socket *net.UDPConn, handle func(*T)) error {
	packet, message := make([]byte, 1500), new(T)
	for {
		size, err := socket.Read(packet)
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if _, err := binary.Decode(packet[:size], binary.LittleEndian, message); err == nil {
			handle(message)
		}
	}
}
