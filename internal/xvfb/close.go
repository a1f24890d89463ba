package xvfb

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

// client speaks the little of the X protocol that xdotool cannot do without a window manager.
type client struct {
	conn net.Conn
	err  error // the first
}

func (c *client) send(fields ...any) {
	for _, field := range fields {
		if c.err == nil {
			c.err = binary.Write(c.conn, binary.LittleEndian, field)
		}
	}
}

// reply reads the first size bytes of an answer that must report success.
func (c *client) reply(size int) []byte {
	answer := make([]byte, size)
	if c.err == nil {
		if _, c.err = io.ReadFull(c.conn, answer); c.err == nil && answer[0] != 1 {
			c.err = errors.New("xvfb: the X server refused a request")
		}
	}
	return answer
}

func (c *client) atom(name string) uint32 {
	const internAtom = 16
	padded := append([]byte(name), make([]byte, -len(name)&3)...)
	c.send([]byte{internAtom, 0}, []uint16{uint16(2 + len(padded)/4), uint16(len(name)), 0}, padded)
	return binary.LittleEndian.Uint32(c.reply(32)[8:])
}

// requestClose sends WM_DELETE_WINDOW.
func requestClose(socket string, window uint32) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := client{conn, conn.SetDeadline(time.Now().Add(patience))}

	c.send([]uint16{'l', 11, 0, 0, 0, 0}) // little-endian, version 11.0, no authorisation
	if words := binary.LittleEndian.Uint16(c.reply(8)[6:]); c.err == nil {
		_, c.err = io.CopyN(io.Discard, conn, 4*int64(words))
	}
	protocols, deleteWindow := c.atom("WM_PROTOCOLS"), c.atom("WM_DELETE_WINDOW")
	const sendEvent, clientMessage = 25, 33
	c.send([]byte{sendEvent, 0, 11, 0}, []uint32{window, 0},
		[]byte{clientMessage, 32, 0, 0}, []uint32{window, protocols, deleteWindow, 0, 0, 0, 0})
	c.atom("WM_PROTOCOLS") // a reply shows that the event has been dealt with
	return c.err
}
