package netplay

// On a stream, each message follows its length as a uvarint. An empty one says goodbye: the
// other end then closes the connection, which tells this one that all has been received.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	greetWithin = 10 * time.Second
	writeWithin = time.Minute
	flushWithin = 3 * time.Second
	// UDP gets this long to answer before a WebSocket is tried as well.
	udpHeadStart = 1500 * time.Millisecond
	urlPath      = "/netplay"
)

// A socket is a connection of any transport.
type socket struct {
	stream    io.ReadWriter
	datagrams datagrams // nil if they go on the stream too
	abort     func()    // it ends every call that waits
}

type datagrams interface {
	SendDatagram([]byte) error
	ReceiveDatagram(context.Context) ([]byte, error)
}

// A pump is the carrier of a socket. Its goroutines do all the waiting.
type pump struct {
	socket
	link            *link
	reader          *bufio.Reader
	limit           uint64 // of a message that is read
	reliable, loose chan outgoing
	ctx             context.Context
	stop            context.CancelFunc
	hungUp          sync.Once
	running         sync.WaitGroup
}

// newPump starts to write. The caller reads the first message, and then calls run or stop.
func newPump(ctx context.Context, s socket, l *link, limit uint64) *pump {
	p := &pump{socket: s, link: l, reader: bufio.NewReaderSize(s.stream, 512), limit: limit, reliable: make(chan outgoing, 256)}
	p.ctx, p.stop = context.WithCancel(ctx)
	l.carrier, p.loose = p, make(chan outgoing, 16)
	p.running.Add(1)
	context.AfterFunc(p.ctx, func() {
		defer p.running.Done()
		s.abort()
	})
	p.running.Go(p.writeStream)
	return p
}

func (p *pump) run() {
	p.running.Go(p.readStream)
	if p.datagrams != nil {
		p.running.Go(p.readDatagrams)
		p.running.Go(p.writeDatagrams)
	}
}

func (p *pump) carry(m outgoing) {
	if wait := m.due - clock.Now(); wait > 0 && !m.reliable {
		late := outgoing{data: m.data}
		time.AfterFunc(wait, func() { p.carry(late) })
		return
	}
	queue := p.loose
	if m.reliable {
		queue = p.reliable
	}
	select {
	case queue <- m:
	default:
		if m.reliable {
			p.stop()
		}
	}
}

func (p *pump) hangUp() {
	p.hungUp.Do(func() {
		p.carry(outgoing{reliable: true})
		timer := time.AfterFunc(flushWithin, p.stop)
		context.AfterFunc(p.ctx, func() { timer.Stop() })
	})
}

func (p *pump) await() { p.running.Wait() }

func (p *pump) writeStream() {
	var loose chan outgoing
	if p.datagrams == nil {
		loose = p.loose
	}
	watchdog := time.AfterFunc(writeWithin, p.stop)
	for watchdog.Stop(); ; watchdog.Stop() {
		var m outgoing
		select {
		case m = <-p.reliable:
		case m = <-loose:
		case <-p.ctx.Done():
			return
		}
		if m.make != nil {
			m.data = m.make()
		}
		if wait := m.due - clock.Now(); wait > 0 {
			select {
			case <-time.After(wait):
			case <-p.ctx.Done():
			}
		}
		watchdog.Reset(writeWithin)
		if _, err := p.stream.Write(appendBytes(nil, m.data)); err != nil || m.data == nil {
			watchdog.Stop()
			return // the reader sees the end too, after what is still to be read
		}
	}
}

func (p *pump) writeDatagrams() {
	for {
		select {
		case m := <-p.loose:
			_ = p.datagrams.SendDatagram(m.data) // it may be lost in any case
		case <-p.ctx.Done():
			return
		}
	}
}

// read returns the stream's next message, in memory that grows only as that arrives.
func (p *pump) read() ([]byte, error) {
	size, err := binary.ReadUvarint(p.reader)
	switch {
	case err != nil:
		return nil, err
	case size == 0:
		return nil, io.EOF
	case size > p.limit:
		return nil, fmt.Errorf("a message has %d bytes, but the limit is %d", size, p.limit)
	case size <= maxDatagram:
		data := make([]byte, size)
		_, err = io.ReadFull(p.reader, data)
		return data, err
	}
	var data bytes.Buffer
	_, err = io.CopyN(&data, p.reader, int64(size))
	return data.Bytes(), err
}

func (p *pump) readStream() {
	defer p.stop()
	for {
		data, err := p.read()
		if err != nil || !p.link.arrive(data, data[0] != kindInput, clock.Now()) {
			p.link.arrive(nil, true, clock.Now())
			return
		}
	}
}

func (p *pump) readDatagrams() {
	for {
		data, err := p.datagrams.ReceiveDatagram(p.ctx)
		if err != nil {
			return
		} else if len(data) > 0 && len(data) <= maxDatagram {
			p.link.arrive(data, false, clock.Now())
		}
	}
}

// openLink is the opener of real connections.
func openLink(ctx context.Context, c *Connection) (*link, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, greetWithin)
	defer cancel()
	s, err := dialEither(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	l := newLink(guestRoom, c.options.Conditions, rand.Uint64())
	p := newPump(context.Background(), s, l, maxToGuest)
	defer context.AfterFunc(ctx, p.stop)()
	l.send(outgoing{data: c.hello, reliable: true}, clock.Now())
	answer, err := p.read()
	if err != nil {
		p.stop()
		p.await()
		return nil, nil, errors.Join(ctx.Err(), err)
	}
	p.run()
	return l, answer, nil
}

// dialEither returns the first transport that connects.
func dialEither(ctx context.Context, c *Connection) (socket, error) {
	if c.options.WebSocket {
		return dialWebSocket(ctx, c)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sockets [2]socket
	var errs [2]error
	udpOver := make(chan struct{})
	go func() {
		defer close(udpOver)
		if sockets[0], errs[0] = dialUDP(ctx, c); errs[0] == nil {
			cancel()
		}
	}()
	select {
	case <-udpOver:
	case <-time.After(udpHeadStart):
	}
	if errs[1] = ctx.Err(); errs[1] == nil {
		if sockets[1], errs[1] = dialWebSocket(ctx, c); errs[1] == nil {
			cancel()
		}
	}
	switch <-udpOver; {
	case errs[0] != nil && errs[1] != nil:
		return socket{}, fmt.Errorf("by UDP: %w; by WebSocket: %w", errs[0], errs[1])
	case errs[0] != nil:
		return sockets[1], nil
	case errs[1] == nil:
		sockets[1].abort()
	}
	return sockets[0], nil
}
