package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline/remote"
)

func TestAGuestJoinsWithCredentialsOverTLS(t *testing.T) {
	folder := t.TempDir()
	file := func(name string) string { return filepath.Join(folder, name) }
	key := remote.NewKey()
	ada, err := key.Issue("game.players.ada")
	if err := errors.Join(err, key.WriteFile(file("key")), ada.WriteFile(file("ada")), selfSign(file("cert"), file("cert-key"))); err != nil {
		t.Fatal(err)
	}
	server, address := serve(t, "--credentials", file("key"), "--tls-cert", file("cert"), "--tls-key", file("cert-key"))
	start(t, "--headless", "--frames", "3", "--join", address, "--credentials", file("ada"), "--tls-ca", file("cert")).state()
	server.await(0, `players.ada.*joined`)
}

func TestAGuestWithNoNameCanReplayTheirJournal(t *testing.T) {
	playsInRealTime(t)
	_, address := serve(t)
	journal := filepath.Join(t.TempDir(), "guest.journal")
	played := start(t, "--headless", "--frames", "6", "--join", address, "--record", journal).state()
	if replayed := start(t, "--headless", "--replay", journal).state(); replayed != played {
		t.Errorf("the game gave %q, and its replay %q", played, replayed)
	}
}

func selfSign(certPath, keyPath string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return errors.Join(certErr, keyErr,
		os.WriteFile(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
