package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Serve builds the program, and serves it at address until ctx ends. Each load of the page builds
// it again. address is a port, which is on loopback, or host:port. ready is told the page's URL.
func (p Program) Serve(ctx context.Context, address string, ready func(url string)) error {
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is neither a port, such as 8080, nor host:port", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	dir, err := os.MkdirTemp("", "framerail-web")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	h := &handler{host: host, builder: builder{Program: p, dir: dir, serving: true}}
	if h.site, err = h.builder.build(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	at := *listener.Addr().(*net.TCPAddr)
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	ready("http://" + at.String() + "/")

	server := http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type handler struct {
	host string

	mu      sync.Mutex
	builder builder
	site    Site
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A site that points a name of its own at this machine could otherwise read the program and its files.
	if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && host != h.host && net.ParseIP(host) == nil {
		http.Error(w, "This server answers to its address and to localhost. For another name, give it to --listen.", http.StatusMisdirectedRequest)
		return
	}
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	site, err := h.current(r.Context(), name == "index.html")
	data, found := site[name]
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !found:
		http.NotFound(w, r)
	default:
		w.Header().Set("Cache-Control", "no-store")
		// An isolated page has a clock of 5 µs, and not of 100 µs.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	}
}

func (h *handler) current(ctx context.Context, rebuild bool) (Site, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if rebuild {
		site, err := h.builder.build(ctx)
		if err != nil {
			return nil, err
		}
		h.site = site
	}
	return h.site, nil
}
