package transport

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"

	"github.com/coder/websocket"
	"github.com/nats-io/nats.go"
)

// platformDialer has the library speak plain NATS through the browser's WebSocket,
// which does the framing and the TLS. It stands a made-up address for each URL.
func platformDialer(o *nats.Options) nats.CustomDialer {
	if o.CustomDialer != nil {
		return o.CustomDialer
	}
	sockets := webSockets{}
	for i, text := range o.Servers {
		address := "websocket:" + strconv.Itoa(i+1)
		if target, err := url.Parse(text); err == nil && (target.Scheme == "ws" || target.Scheme == "wss") {
			if o.Secure {
				target.Scheme = "wss"
			}
			sockets[address] = target.String()
		}
		o.Servers[i] = "nats://" + address
	}
	o.Secure, o.SkipHostLookup, o.IgnoreDiscoveredServers = false, true, true
	return sockets
}

type webSockets map[string]string

func (webSockets) SkipTLSHandshake() bool { return true }

func (w webSockets) Dial(_, address string) (net.Conn, error) {
	if w[address] == "" {
		return nil, errors.New("a browser can reach only a ws:// or wss:// URL; set the broker's WebSocket address")
	}
	ctx, cancel := context.WithTimeout(context.Background(), handshake)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, w[address], nil)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "websocket", Err: err}
	}
	return websocket.NetConn(context.Background(), conn, websocket.MessageBinary), nil
}
