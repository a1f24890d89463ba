//go:build !js

package netplay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/quic-go"
)

const quicProtocol = "framerail-netplay"

func quicConfig() *quic.Config {
	return &quic.Config{
		EnableDatagrams: true, MaxIdleTimeout: 2 * dropAfter, KeepAlivePeriod: time.Second,
		// WebTransport needs these.
		EnableStreamResetPartialDelivery: true, RequireStreamCreditRelease: true, MaxIncomingStreams: 4, MaxIncomingUniStreams: 8,
	}
}

var errFingerprint = errors.New("its certificate is not the one in the invite; a host that has started again has a new invite")

func (c *Connection) tlsConfig() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: c.options.Roots}
	config.ServerName, _, _ = net.SplitHostPort(c.invite.address) // the invite has been parsed
	if pinned := c.invite.fingerprint; pinned != nil {
		config.InsecureSkipVerify = true // the fingerprint stands in for the chain
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if sum := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(sum[:], pinned) {
				return errFingerprint
			}
			return nil
		}
	}
	return config
}

func dialUDP(ctx context.Context, c *Connection) (socket, error) {
	config := c.tlsConfig()
	config.NextProtos = []string{quicProtocol}
	conn, err := quic.DialAddr(ctx, c.invite.address, config, quicConfig())
	if err != nil {
		return socket{}, err
	}
	s := quicSocket(conn)
	if s.stream, err = conn.OpenStreamSync(ctx); err != nil {
		s.abort()
	}
	return s, err
}

func quicSocket(conn *quic.Conn) socket {
	return socket{datagrams: conn, abort: func() { _ = conn.CloseWithError(0, "") }} // it never fails
}

func webSocketOptions(c *Connection) *websocket.DialOptions {
	transport := &http.Transport{TLSClientConfig: c.tlsConfig(), Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	return &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}
}
