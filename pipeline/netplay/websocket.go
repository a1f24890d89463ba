package netplay

import (
	"context"

	"github.com/coder/websocket"
)

func dialWebSocket(ctx context.Context, c *Connection) (socket, error) {
	conn, _, err := websocket.Dial(ctx, "wss://"+c.invite.address+urlPath, webSocketOptions(c)) //nolint:bodyclose // the library does
	if err != nil {
		return socket{}, err
	}
	return webSocket(conn), nil
}

func webSocket(conn *websocket.Conn) socket {
	return socket{
		stream: websocket.NetConn(context.Background(), conn, websocket.MessageBinary),
		abort:  func() { _ = conn.CloseNow() }, // it may be closed already
	}
}
