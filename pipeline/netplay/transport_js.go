package netplay

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"syscall/js"
	"time"

	"github.com/coder/websocket"
)

// Listen fails, since a page cannot listen.
func Listen(string, ListenOptions) (*Listener, error) {
	return nil, errors.New("netplay: a browser cannot host a match; host it natively, and join from here")
}

func webSocketOptions(*Connection) *websocket.DialOptions { return nil }

// dialUDP uses the browser's WebTransport.
func dialUDP(ctx context.Context, c *Connection) (s socket, err error) {
	class := js.Global().Get("WebTransport")
	if !class.Truthy() {
		return s, errors.New("this page has no WebTransport, which needs https or localhost")
	}
	options := map[string]any{}
	if key := c.invite.key; key != nil {
		var hashes []any
		for _, skew := range []time.Duration{-week, 0, week} { // the host's clock may be in another week
			sum := sha256.Sum256(key.certificate(time.Now().Add(skew)))
			hashes = append(hashes, map[string]any{"algorithm": "sha-256", "value": toJS(sum[:])})
		}
		options["serverCertificateHashes"] = hashes
	}
	var transport js.Value
	if err = catch(func() { transport = class.New("https://"+c.invite.address+urlPath, options) }); err != nil {
		return s, err
	}
	transport.Get("closed").Call("catch", ignore)
	s.abort = func() { _ = catch(func() { transport.Call("close") }) } // it may be closed already
	var stream js.Value
	if _, err = await(ctx, transport.Get("ready")); err == nil {
		stream, err = await(ctx, transport.Call("createBidirectionalStream"))
	}
	if err != nil {
		s.abort()
		return s, err
	}
	loose := transport.Get("datagrams")
	writable := loose.Get("writable")
	if !writable.Truthy() { // the name in later drafts
		writable = loose.Call("createWritable")
	}
	// A page reads only between frames, so some must be able to wait.
	loose.Set("incomingHighWaterMark", 32)
	s.stream = &duplex{reader: stream.Get("readable").Call("getReader"), writer: stream.Get("writable").Call("getWriter")}
	s.datagrams = &duplex{reader: loose.Get("readable").Call("getReader"), writer: writable.Call("getWriter")}
	return s, nil
}

// duplex is a pair of the browser's streams.
type duplex struct {
	reader, writer js.Value
	unread         []byte
}

func (d *duplex) ReceiveDatagram(ctx context.Context) ([]byte, error) {
	result, err := await(ctx, d.reader.Call("read"))
	if err != nil || result.Get("done").Bool() {
		return nil, errors.Join(io.EOF, err)
	}
	data := make([]byte, result.Get("value").Length())
	js.CopyBytesToGo(data, result.Get("value"))
	return data, nil
}

func (d *duplex) SendDatagram(data []byte) error {
	d.writer.Call("write", toJS(data)).Call("catch", ignore)
	return nil
}

func (d *duplex) Read(into []byte) (n int, err error) {
	for len(d.unread) == 0 && err == nil {
		d.unread, err = d.ReceiveDatagram(context.Background())
	}
	n = copy(into, d.unread)
	d.unread = d.unread[n:]
	return n, err
}

func (d *duplex) Write(data []byte) (int, error) {
	if _, err := await(context.Background(), d.writer.Call("write", toJS(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

var ignore = js.FuncOf(func(js.Value, []js.Value) any { return nil })

func toJS(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

func await(ctx context.Context, promise js.Value) (js.Value, error) {
	settled := make(chan js.Value, 1)
	var then js.Func
	then = js.FuncOf(func(_ js.Value, args []js.Value) any {
		then.Release()
		settled <- args[0].Index(0)
		return nil
	})
	js.Global().Get("Promise").Call("allSettled", []any{promise}).Call("then", then)
	select {
	case result := <-settled:
		if result.Get("status").String() == "rejected" {
			return js.Value{}, errors.New(js.Global().Call("String", result.Get("reason")).String())
		}
		return result.Get("value"), nil
	case <-ctx.Done():
		return js.Value{}, ctx.Err()
	}
}

// catch returns what JavaScript throws.
func catch(call func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = thrown.(js.Error)
		}
	}()
	call()
	return nil
}
