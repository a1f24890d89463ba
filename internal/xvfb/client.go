package xvfb

import (
	"encoding/binary"
	"io"
	"net"
	"time"
)

var wire = binary.LittleEndian

// client speaks the little of the X protocol that xdotool does not.
type client struct {
	*Display
	conn net.Conn
	root uint32
}

func (d *Display) connect() *client {
	conn, err := net.Dial("unix", "/tmp/.X11-unix/X"+d.number)
	d.check(err)
	d.t.Cleanup(func() { conn.Close() })
	d.check(conn.SetDeadline(time.Now().Add(patience)))
	c := &client{Display: d, conn: conn}
	d.check(binary.Write(conn, wire, []uint16{'l', 11, 0, 0, 0, 0})) // little-endian, version 11.0, no authorisation
	setup := c.read(4 * int(wire.Uint16(c.success(8)[6:])))
	vendor, formats := int(wire.Uint16(setup[16:])), int(setup[21])
	c.root = wire.Uint32(setup[32+(vendor+3)&^3+8*formats:])
	return c
}

func (c *client) read(size int) []byte {
	data := make([]byte, size)
	_, err := io.ReadFull(c.conn, data)
	c.check(err)
	return data
}

func (c *client) success(size int) []byte {
	answer := c.read(size)
	if answer[0] != 1 {
		c.t.Fatalf("the X server refused a request: %v", answer)
	}
	return answer
}

// send sends a request, with its length and padding.
func (c *client) send(major, minor byte, fields ...any) {
	request := []byte{major, minor, 0, 0}
	for _, field := range fields {
		var err error
		request, err = binary.Append(request, wire, field)
		c.check(err)
	}
	request = append(request, make([]byte, -len(request)&3)...)
	wire.PutUint16(request[2:], uint16(len(request)/4))
	_, err := c.conn.Write(request)
	c.check(err)
}

// ask sends a request and returns its reply, less the eight bytes of its header.
func (c *client) ask(major, minor byte, fields ...any) []byte {
	c.send(major, minor, fields...)
	reply := c.success(32)
	return append(reply, c.read(4*int(wire.Uint32(reply[4:])))...)[8:]
}

func (c *client) lookUp(request byte, name string) []byte {
	return c.ask(request, 0, uint32(len(name)), []byte(name))
}

// requestClose sends WM_DELETE_WINDOW.
func (c *client) requestClose(window uint32) {
	const internAtom, sendEvent, clientMessage, getInputFocus = 16, 25, 33, 43
	protocols, deleteWindow := wire.Uint32(c.lookUp(internAtom, "WM_PROTOCOLS")), wire.Uint32(c.lookUp(internAtom, "WM_DELETE_WINDOW"))
	c.send(sendEvent, 0, []uint32{window, 0}, []byte{clientMessage, 32, 0, 0}, []uint32{window, protocols, deleteWindow, 0, 0, 0, 0})
	c.ask(getInputFocus, 0) // any reply shows that the event has been sent
}

// setRefreshRate gives the screen a mode with a rate. Xvfb's own has none, so a window would refresh flat out.
func (c *client) setRefreshRate(hertz int) {
	const queryExtension, queryVersion, getResources, createMode, addOutputMode, setCrtc = 98, 0, 8, 16, 18, 21
	randr := c.lookUp(queryExtension, "RANDR")[1]
	c.ask(randr, queryVersion, []uint32{1, 3})
	resources := c.ask(randr, getResources, c.root)
	configured, crtc, output := wire.Uint32(resources[4:]), wire.Uint32(resources[24:]), wire.Uint32(resources[28:]) // it has one of each

	const name = "paced"
	w, h := uint16(c.size.X), uint16(c.size.Y)
	timings := []uint16{w, w, w, 0, h, h, h, uint16(len(name))}
	mode := wire.Uint32(c.ask(randr, createMode, []uint32{c.root, 0}, []uint16{w, h}, uint32(c.size.X*c.size.Y*hertz), timings, uint32(0), []byte(name)))
	c.send(randr, addOutputMode, []uint32{output, mode})
	const upright = 1
	c.ask(randr, setCrtc, []uint32{crtc, 0, configured, 0, mode, upright, output})
}
