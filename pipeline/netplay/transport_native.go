//go:build !js

package netplay

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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

var errOtherKey = errors.New("its key is not the one in the invite; a host that has started again has a new invite")

func (c *Connection) tlsConfig() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13}
	if c.options.Roots != nil {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(c.options.Roots)
	}
	config.ServerName, _, _ = net.SplitHostPort(c.invite.address) // the invite has been parsed
	if pinned := c.invite.key; pinned != nil {
		config.InsecureSkipVerify = true // the key stands in for the chain
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if key := keyOf(state.PeerCertificates[0].PublicKey); key == nil || *key != *pinned {
				return errOtherKey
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
