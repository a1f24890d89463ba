package remote_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// certificate writes a self-signed certificate for an address, and its key.
func certificate(t *testing.T, address string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(address)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certFile, keyFile
}

// bare is a plain NATS connection to the test's own broker, as a client written by hand would be.
type bare struct {
	*nats.Conn
	t      *testing.T
	errors rig.Seen[error]
	inbox  *nats.Subscription
	up     string
}

func newBare(t *testing.T, url, name string) *bare {
	b, parts := &bare{t: t}, strings.Split(name, ".")
	var err error
	b.Conn, err = nats.Connect(url, nats.UserInfo(name, rig.At("", name).Password.Reveal()), nats.Timeout(rig.Patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.errors.Add(0, err) }))
	must(t, err)
	t.Cleanup(b.Close)
	b.up = wire.UpSubject(parts[0], parts[1], parts[2])
	b.inbox, err = b.SubscribeSync(wire.ToSubject(parts[0], parts[1], parts[2]))
	must(t, err)
	return b
}

func (b *bare) ask(message []byte) *wire.Message {
	b.t.Helper()
	must(b.t, b.Publish(b.up, message))
	msg, err := b.inbox.NextMsg(rig.Patience)
	must(b.t, err)
	answer, err := wire.Decode(msg.Data)
	must(b.t, err)
	return answer
}

func TestAClientIsHeldToItsOwnSubjects(t *testing.T) {
	h := newHost(t, remote.Config{}, players)
	bob := newBare(t, h.server.URL(), "game.players.bob")
	writes := []string{"up.players.alice", "up.units.physics", "tick.players", "to.players.alice", "about"}
	reads := []string{"to.players.alice", "to.players.*", "to.units.physics", "tick.admins", "up.players.alice", ">"}
	for _, subject := range writes {
		must(t, bob.Publish("framerail.game."+subject, nil))
	}
	for _, subject := range reads {
		_, err := bob.SubscribeSync("framerail.game." + subject)
		must(t, err)
	}
	rig.Until(t, "the refusals", bob.errors.AtLeast(len(writes)+len(reads)))
	for i, subject := range slices.Concat(writes, reads) {
		rig.Contains(t, bob.errors.All()[i], "Permissions Violation", subject)
	}

	impostor := rig.At(h.server.URL(), "game.players.bob")
	impostor.Name = "game.players.alice"
	rig.Contains(t, buildClient(t, pipeline.Config{}, impostor, players).Step(), `refused the credentials of "game.players.alice"`)
	_, err := rig.At("", "game.players.bob").Issue("game.players.bobby")
	rig.Contains(t, err, "cannot issue")
}

func TestTheServerTakesEachBatchOnceAndRefusesBadOnes(t *testing.T) {
	role := players
	role.Limits.BatchBytes = 500
	h := newHost(t, remote.Config{}, role)
	bob := newBare(t, h.server.URL(), "game.players.bob")
	if m := bob.ask([]byte(`{"kind":"hello","version":99,"session":1}`)); m.Kind != wire.Denial || !strings.Contains(m.Reason, "version 99") {
		t.Fatalf("got %+v", m)
	}
	if m := bob.ask([]byte(`{"kind":"hello","version":1,"session":1}`)); m.Kind != wire.Welcome || m.Seed != 0 {
		t.Fatalf("got %+v", m)
	}
	batch := func(seq uint64, topic, count int, data string) []byte {
		b := wire.OpenSection(wire.Header{Stream: wire.Up, Session: 1, Seq: seq}.Append(nil), wire.Section{Topic: topic, Count: count})
		b = append(b, data...)
		wire.CloseSection(b, len(b)-len(data))
		return b
	}
	must(t, bob.Publish(bob.up, batch(1, 0, 1, "\x01a")))
	must(t, bob.Publish(bob.up, batch(1, 0, 1, "\x01a")))
	if m := bob.ask(batch(3, 0, 1, "\x01c")); m.Kind != wire.Pong || m.Up != 1 || m.Expected != 3 {
		t.Fatalf("after a gap, got %+v", m)
	}
	for i, bad := range [][]byte{batch(2, 7, 1, "\x01b"), batch(3, 0, 1<<30, "\x01b"), batch(4, 0, 2, "\x01b\x09c"), batch(5, 0, 1, strings.Repeat("b", 600))} {
		want := []string{"topic number 7", "cannot hold", "damaged", "over the limit of 500"}[i]
		if m := bob.ask(bad); m.Kind != wire.Refusal || !strings.Contains(m.Reason, want) {
			t.Fatalf("got %+v, want %q", m, want)
		}
	}
	must(t, bob.Publish(bob.up, batch(6, 0, 1, "\x01z")))
	rig.Until(t, "the last note", h.chat.AtLeast(2), h.Pipeline)
	if got := fmt.Sprint(h.chat.All()); got != "[{players.bob {a}} {players.bob {z}}]" {
		t.Errorf("got %s", got)
	}
	must(t, bob.Publish(bob.up, []byte(`{"kind":"bye","session":1}`)))
}

func TestTLSOnLoopback(t *testing.T) {
	cert, key := certificate(t, "127.0.0.1")
	var config remote.Config
	var err error
	config.Broker.TLS, err = remote.ServerTLS(cert, key)
	must(t, err)
	h := newHost(t, config, players)
	at := rig.At(h.server.URL(), "game.players.alice")
	rig.Contains(t, buildClient(t, pipeline.Config{}, at, players).Step(), "certificate")
	at.TLS, err = remote.TrustTLS(cert)
	must(t, err)
	alice := buildClient(t, pipeline.Config{}, at, players)
	rig.Until(t, "a tick", alice.numbers.AtLeast(1), alice.Pipeline, h.Pipeline)
}

func TestWithNothingSetItIsLoopbackAndTheUsersOwnKey(t *testing.T) {
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	p := rig.Pipeline(t, pipeline.Config{})
	server := remote.NewServer(p, remote.Config{})
	server.Admit(players)
	rig.Start(t, p)
	if !strings.HasPrefix(server.URL(), "nats://127.0.0.1:") {
		t.Fatalf("it listens at %s", server.URL())
	}
	rig.Start(t, buildClient(t, pipeline.Config{}, remote.Endpoint{URL: strings.TrimPrefix(server.URL(), "nats://127.0.0.1"), Credentials: remote.Credentials{Name: "game.players.alice"}}, players).Pipeline)
	if conn, err := nats.Connect(server.URL()); err == nil {
		conn.Close()
		t.Error("the broker took a connection with no login")
	}
	_, err := remote.StartBroker(remote.BrokerConfig{Listen: strings.TrimPrefix(server.URL(), "nats://"), Logger: rig.Quiet})
	rig.Contains(t, err, "could not start")
}

func TestCredentialsNeverShow(t *testing.T) {
	at := rig.At("nats://127.0.0.1:1", "game")
	config := remote.Config{Endpoint: at, Broker: remote.BrokerConfig{Key: at.Credentials}}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %+v", config, config, config, at.Password, struct{ hidden remote.Endpoint }{at})
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "config", config, "password", at.Password)
	must(t, json.NewEncoder(&out).Encode(at.Credentials))
	at.URL = "nats://game:" + at.Password.Reveal() + "@127.0.0.1:1"
	_, err := remote.Find(t.Context(), at, time.Millisecond)
	rig.Contains(t, err, "holds a login")
	if strings.Contains(out.String()+err.Error(), at.Password.Reveal()) {
		t.Errorf("the password is in %s or %v", out.String(), err)
	}
}

func TestAPeersTextIsCutAndCannotForgeALogLine(t *testing.T) {
	var log logLines
	p := rig.Pipeline(t, pipeline.Config{Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	server, statuses := rig.Server(p, remote.Config{}), rig.Watch[remote.Status](p, "statuses")
	server.Admit(players)
	rig.Start(t, p)
	bob := newBare(t, server.URL(), "game.players.bob")
	bob.ask([]byte(`{"kind":"hello","session":` + strings.Repeat("9", 100_000) + `}`))
	bob.ask([]byte(`{"kind":"hello","version":1,"session":1,"writes":[{"name":"remote_test.Note","layout":{"types":[{"kind":"struct","fields":[{"name":"a\n\u001b[2J","type":1}]},{"kind":"string"}]}}]}`))
	rig.Until(t, "the refusals", statuses.AtLeast(2), p)
	for _, line := range log.All() {
		var record struct{ Msg string }
		must(t, json.Unmarshal([]byte(line), &record))
		if len(record.Msg) > 3000 || strings.ContainsAny(record.Msg, "\n\x1b") {
			t.Errorf("logged %d bytes: %.300q", len(record.Msg), record.Msg)
		}
	}
}

func TestFilesSavedOnWindowsAreRead(t *testing.T) {
	cert, key := certificate(t, "127.0.0.1")
	credentials := filepath.Join(t.TempDir(), "key.json")
	must(t, rig.Key.WriteFile(credentials))
	for _, path := range []string{cert, key, credentials} {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	}
	_, serverErr := remote.ServerTLS(cert, key)
	_, trustErr := remote.TrustTLS(cert)
	read, err := remote.ReadCredentials(credentials)
	if must(t, errors.Join(serverErr, trustErr, err)); read.Password.Reveal() != rig.Key.Password.Reveal() {
		t.Error("the password has changed")
	}
}

func TestAControlMessageOverTheLimitIsRefused(t *testing.T) {
	bob := newBare(t, newHost(t, remote.Config{}, players).server.URL(), "game.players.bob")
	if m := bob.ask(bytes.Repeat([]byte(" "), 1<<20+1)); m.Kind != wire.Denial || !strings.Contains(m.Reason, "over the limit of 1048576") {
		t.Errorf("got %+v", m)
	}
}
