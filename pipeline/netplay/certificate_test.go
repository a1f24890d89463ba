//go:build !js

package netplay

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// WriteCertificate returns the options that name its files, and the roots that trust it.
func WriteCertificate(t *testing.T, dir string, c tls.Certificate) (_ ListenOptions, roots []byte) {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	files := ListenOptions{Certificate: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	roots = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]})
	key = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	if err := errors.Join(err, os.WriteFile(files.Certificate, roots, 0o600), os.WriteFile(files.Key, key, 0o600)); err != nil {
		t.Fatal(err)
	}
	return files, roots
}

func identify(t *testing.T, options ListenOptions) identity {
	t.Helper()
	id, err := newIdentity(options)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestAnInviteOutlastsItsCertificates(t *testing.T) {
	id := identify(t, ListenOptions{})
	invite, err := parseInvite(invitation{"host:1", "secret", id.key}.String())
	if err != nil {
		t.Fatal(err)
	}
	for now := time.Date(2049, 6, 1, 0, 0, 0, 0, time.UTC); now.Year() < 2051; now = now.Add(31 * time.Hour) { // dates change form in 2050
		der := id.certificate(now).Certificate[0]
		c, err := x509.ParseCertificate(der)
		if err != nil || !bytes.Equal(der, invite.key.certificate(now.Local())) || *keyOf(c.PublicKey) != *invite.key {
			t.Fatalf("at %v a guest expects another certificate (error: %v)", now, err)
		}
		if c.NotBefore.After(now.Add(-clockSlack)) || c.NotAfter.Before(now.Add(clockSlack)) || c.NotAfter.Sub(c.NotBefore) >= 14*24*time.Hour {
			t.Fatalf("at %v a browser would refuse a certificate from %v to %v", now, c.NotBefore, c.NotAfter)
		}
	}
	// A page and its host may have been built by different releases of Go.
	if got := fmt.Sprintf("%.8x", sha256.Sum256(new(hostKey).certificate(time.Unix(1e9, 0)))); got != "5b78d82d34416ce4" {
		t.Errorf("the certificate's bytes have changed, to %s", got)
	}
}

func TestAKeyFileOutlastsTheListener(t *testing.T) {
	options := ListenOptions{Key: filepath.Join(t.TempDir(), "host.key")}
	if first, second := identify(t, options), identify(t, options); *first.key != *second.key {
		t.Error("the key has changed")
	}
	if err := os.WriteFile(options.Key, []byte("something else"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := newIdentity(options); err == nil || !strings.Contains(err.Error(), "not a P-256 key") {
		t.Errorf("another file gave %v", err)
	}
}

func TestARenewedCertificateIsTakenUp(t *testing.T) {
	now, dir := time.Now(), t.TempDir()
	first, second := identify(t, ListenOptions{}).certificate(now), identify(t, ListenOptions{}).certificate(now)
	files, _ := WriteCertificate(t, dir, *first)
	id := identify(t, files)
	for i, step := range []struct {
		write tls.Certificate
		want  *tls.Certificate
	}{
		{tls.Certificate{Certificate: second.Certificate, PrivateKey: first.PrivateKey}, first}, // half done
		{*second, second},
	} {
		WriteCertificate(t, dir, step.write)
		if err := os.Chtimes(files.Key, now, now.Add(time.Duration(i+1)*time.Hour)); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(id.certificate(now).Certificate[0], step.want.Certificate[0]) {
			t.Errorf("step %d gave the wrong certificate", i)
		}
	}
}
