package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Server serves a Page on a port of its own.
type Server struct {
	listener net.Listener
	server   http.Server
}

// Listen opens address, which is a port or host:port. Without a host it is on
// loopback only; 0.0.0.0 opens it to the network. Port 0 picks a free one. Call
// Serve next.
func (p *Page) Listen(address string) (*Server, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("live: %q is neither a port, such as 8080, nor host:port", address)
	}
	host = cmp.Or(host, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}
	p.AllowHost(host)
	return &Server{listener, http.Server{Handler: p, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}}, nil
}

// Addr returns the address that is open.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// URL returns the page's address for a browser on this machine.
func (s *Server) URL() string {
	address := *s.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String() + "/"
}

// Serve answers requests until ctx is done. It then tells open pages that the run has ended, closes the port and returns nil.
func (s *Server) Serve(ctx context.Context) error {
	const grace = time.Second
	s.server.BaseContext = func(net.Listener) context.Context { return ctx }
	closed := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		defer close(closed)
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		if s.server.Shutdown(last) != nil {
			_ = s.server.Close() // it can only fail to close the port again
		}
	})()
	if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("live: %w", err)
	}
	<-closed
	return nil
}
