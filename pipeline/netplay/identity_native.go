//go:build !js

package netplay

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"
)

// An identity gives a listener its certificate for each handshake.
type identity struct {
	key         *hostKey // for invites; nil if the certificate is the operator's
	certificate func(now time.Time) *tls.Certificate
}

func newIdentity(options ListenOptions) (identity, error) {
	if options.Certificate != "" {
		files := &certificateFiles{certificate: options.Certificate, key: options.Key}
		return identity{certificate: files.current}, files.load()
	}
	private, err := privateKey(options.Key)
	if err != nil {
		return identity{}, err
	}
	key := keyOf(private.Public())
	return identity{key, func(now time.Time) *tls.Certificate {
		return &tls.Certificate{Certificate: [][]byte{key.certificate(now)}, PrivateKey: private}
	}}, nil
}

// keyOf returns nil for a key of another kind.
func keyOf(public any) *hostKey {
	if public, ok := public.(*ecdsa.PublicKey); ok && public.Curve == elliptic.P256() {
		if point, err := public.Bytes(); err == nil {
			return (*hostKey)(point[1:])
		}
	}
	return nil
}

// privateKey returns the key in a file, which it makes if there is none. With no path, the key is new.
func privateKey(path string) (*ecdsa.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil || path == "" {
			return key, err
		}
		der, _ := x509.MarshalPKCS8PrivateKey(key) // it knows this curve
		return key, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)
	} else if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // nil if it fails
		if key, ok := parsed.(*ecdsa.PrivateKey); ok && keyOf(key.Public()) != nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not a P-256 key in PKCS #8; give its certificate too, or name a new file", path)
}

// certificateFiles is an operator's certificate, which some other program renews.
type certificateFiles struct {
	certificate, key string

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified [2]time.Time
}

// load reads the files, unless they are as they were at the last try.
func (f *certificateFiles) load() error {
	var modified [2]time.Time
	for i, path := range [2]string{f.certificate, f.key} {
		if info, err := os.Stat(path); err == nil {
			modified[i] = info.ModTime()
		}
	}
	if f.loaded != nil && modified == f.modified {
		return nil
	}
	f.modified = modified
	pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
	if err != nil {
		return fmt.Errorf("the certificate %q with the key %q: %w", f.certificate, f.key, err)
	}
	f.loaded = &pair
	return nil
}

func (f *certificateFiles) current(time.Time) *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); err != nil { // as when only one of the two has been replaced
		slog.Warn("netplay: the listener keeps its last certificate", "error", err)
	}
	return f.loaded
}
