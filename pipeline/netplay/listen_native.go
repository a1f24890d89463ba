//go:build !js

package netplay

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
	"golang.org/x/net/netutil"
)

const (
	maxStrangers  = 1024 // QUIC connections that have not been let into a match
	maxWebSockets = 8192
)

// Listen listens on a UDP port, for QUIC and WebTransport, and on the same TCP port, for WebSocket.
// An address with no host, such as ":4000", is on loopback; "0.0.0.0:4000" is on every interface.
// Port 0 is any that is free.
func Listen(address string, options ListenOptions) (_ *Listener, err error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return nil, fmt.Errorf("netplay: %q is no address to listen on; write :4000 for this machine alone, or 0.0.0.0:4000 for others too", strings.TrimPrefix(address, ":"))
	}
	if named := publicAddress(options.Public, "", &net.TCPAddr{IP: net.IPv6loopback, Port: 1}); !canBeInvited(named) {
		return nil, fmt.Errorf("netplay: an invite cannot name %q; give the public address as a host, such as play.example.com, or as host:port", options.Public)
	}
	id, err := newIdentity(options)
	if err != nil {
		return nil, fmt.Errorf("netplay: %w", err)
	}
	udp, tcp, err := listenOnBoth(cmp.Or(host, "127.0.0.1"), port)
	if err != nil {
		return nil, fmt.Errorf("netplay: %w", err)
	}
	s := &server{conditions: options.Conditions, strangers: make(chan struct{}, maxStrangers)}
	s.Listener = newListener(realMachine, publicAddress(options.Public, host, tcp.Addr().(*net.TCPAddr)), id.key)
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return id.certificate(time.Now()), nil }
	if err := s.start(udp, tcp, &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: certificate}); err != nil {
		return nil, fmt.Errorf("netplay: %w", errors.Join(err, udp.Close(), tcp.Close()))
	}
	return s.Listener, nil
}

func listenOnBoth(host, port string) (udp net.PacketConn, tcp net.Listener, err error) {
	for range 16 { // a port that is free for one may be taken for the other
		if tcp, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
			break
		}
		if udp, err = net.ListenPacket("udp", tcp.Addr().String()); err == nil {
			break
		}
		if err = errors.Join(err, tcp.Close()); port != "0" {
			break
		}
	}
	return udp, tcp, err
}

// publicAddress returns what invites name. For a listener on every interface, that is the first that others can reach.
func publicAddress(public, asked string, at *net.TCPAddr) string {
	if _, _, err := net.SplitHostPort(public); err == nil {
		return public
	}
	host := cmp.Or(asked, at.IP.String())
	if at.IP.IsUnspecified() {
		host = "127.0.0.1"
		addresses, _ := net.InterfaceAddrs() // without them, loopback is all that is known
		for _, a := range addresses {
			if a, ok := a.(*net.IPNet); ok && a.IP.IsGlobalUnicast() && a.IP.To4() != nil {
				host = a.IP.String()
				break
			}
		}
	}
	return net.JoinHostPort(cmp.Or(strings.Trim(public, "[]"), host), strconv.Itoa(at.Port))
}

func canBeInvited(address string) bool {
	read, err := parseInvite(invitation{address: address, secret: "secret"}.String())
	return err == nil && read.address == address
}

// A server turns connections of the three transports into links.
type server struct {
	*Listener
	conditions Conditions
	ctx        context.Context
	browsers   *webtransport.Server
	strangers  chan struct{}
	known      sync.Map // by *quic.Conn: a func() to call once it has been let in
	running    sync.WaitGroup
}

type connKey struct{}

func (s *server) start(udp net.PacketConn, tcp net.Listener, config *tls.Config) error {
	quicTLS := config.Clone()
	quicTLS.NextProtos = []string{quicProtocol, http3.NextProtoH3}
	transport := &quic.Transport{Conn: udp}
	listener, err := transport.Listen(quicTLS, quicConfig())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	// Any page may connect, since it gets nowhere without the secret.
	s.ctx, s.browsers = ctx, &webtransport.Server{CheckOrigin: func(*http.Request) bool { return true }, H3: &http3.Server{
		Handler: http.HandlerFunc(s.serveWebTransport), MaxHeaderBytes: maxToHost,
		ConnContext: func(ctx context.Context, conn *quic.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}}
	web := &http.Server{
		Handler: http.HandlerFunc(s.serveWebSocket), ReadHeaderTimeout: greetWithin, MaxHeaderBytes: maxToHost,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0), // strangers' failed handshakes
	}
	web.SetKeepAlivesEnabled(false)
	s.running.Go(func() { _ = web.Serve(tls.NewListener(netutil.LimitListener(tcp, maxWebSockets), config)) }) // it ends with Close
	s.running.Go(func() {
		for {
			conn, err := listener.Accept(ctx)
			if err != nil {
				return
			}
			s.running.Go(func() { s.serveQUIC(conn) })
		}
	})
	s.close = sync.OnceValue(func() error {
		cancel()
		err := errors.Join(web.Close(), s.browsers.Close())
		s.running.Wait()
		return errors.Join(err, transport.Close(), udp.Close())
	})
	return nil
}

func (s *server) serveQUIC(conn *quic.Conn) {
	own := quicSocket(conn)
	defer own.abort()
	select {
	case s.strangers <- struct{}{}:
	default:
		return
	}
	timer := time.AfterFunc(greetWithin, own.abort)
	greeted := sync.OnceFunc(func() {
		timer.Stop()
		<-s.strangers
	})
	defer greeted()
	if conn.ConnectionState().TLS.NegotiatedProtocol == http3.NextProtoH3 {
		s.known.Store(conn, greeted)
		defer s.known.Delete(conn)
		_ = s.browsers.ServeQUICConn(conn) // the guest's end has the error
	} else if stream, err := conn.AcceptStream(s.ctx); err == nil {
		own.stream = stream
		s.serve(own, greeted)
	}
}

func (s *server) serveWebTransport(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(*quic.Conn)
	greeted, ok := s.known.LoadAndDelete(conn) // a connection has one session
	if !ok || r.URL.Path != urlPath {
		http.NotFound(w, r)
		return
	}
	session, err := s.browsers.Upgrade(w, r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if stream, err := session.AcceptStream(s.ctx); err == nil {
		s.serve(socket{stream: stream, datagrams: session, abort: quicSocket(conn).abort}, greeted.(func()))
	}
}

func (s *server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != urlPath {
		http.NotFound(w, r)
	} else if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil { // from any page, likewise
		own := webSocket(conn)
		timer := time.AfterFunc(greetWithin, own.abort)
		defer timer.Stop()
		s.serve(own, func() { timer.Stop() })
	}
}

// serve returns once the connection has ended.
func (s *server) serve(own socket, greeted func()) {
	l := newLink(hostRoom, s.conditions, rand.Uint64())
	p := newPump(s.ctx, own, l, maxToHost)
	defer p.await()
	hello, err := p.read()
	if err != nil {
		p.stop()
		return
	}
	p.run()
	if s.greet(hello, l) {
		greeted()
	}
}
