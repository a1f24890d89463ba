//go:build !js

package netplay_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

func listen(t testing.TB, options netplay.ListenOptions) *netplay.Listener {
	l, err := netplay.Listen(":0", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// start runs a game on the real clock, and returns the function that waits for its end.
func (g *game) start(t testing.TB) (wait func()) {
	ended := make(chan error, 1)
	go func() { ended <- g.p.Run(t.Context()) }()
	return func() {
		t.Helper()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
}

func dial(t testing.TB, invite string, options netplay.DialOptions) *game {
	t.Helper()
	c, err := netplay.Dial(t.Context(), invite, options)
	if err != nil {
		t.Fatal(err)
	}
	g := newGame(pipeline.Config{})
	g.session = netplay.Join[pad](g.p, c)
	g.session.Set(pad{Move: 1})
	return g
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// tcpOnly returns the invite by way of a relay that passes no UDP, as some networks do not.
func tcpOnly(t *testing.T, invite string) string {
	u, _ := url.Parse(invite)
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { relay.Close() })
	if sink, err := net.ListenPacket("udp", relay.Addr().String()); err != nil {
		return tcpOnly(t, invite)
	} else { //nolint:revive // sink is the if's
		t.Cleanup(func() { sink.Close() })
	}
	go func() {
		for {
			in, err := relay.Accept()
			if err != nil {
				return
			}
			out, err := net.Dial("tcp", u.Host)
			if err != nil {
				in.Close()
				return
			}
			go func() { _, _ = io.Copy(in, out); in.Close() }()
			go func() { _, _ = io.Copy(out, in); out.Close() }()
		}
	}()
	return strings.Replace(invite, u.Host, relay.Addr().String(), 1)
}

func TestMatchesOnOnePort(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/framerail/framerail/internal/pool.(*worker).run"))
	})
	l := listen(t, netplay.ListenOptions{})
	var hosts, guests [3]*game
	var waits []func()
	var steps [3]atomic.Int64 // of the guest, as its host has them
	for i := range hosts {
		hosts[i] = newGame(pipeline.Config{Seed: uint64(i)})
		hosts[i].playAtRandom(1, 0, 1<<30)
		hosts[i].meddle = func(_ *stage.Frame, b *board) error {
			steps[i].Store(int64(b.Crafts[min(i, 1)].At))
			return nil
		}
		hosts[i].session = netplay.Host[pad](hosts[i].p, l, netplay.HostOptions{Dedicated: i == 0})
		waits = append(waits, hosts[i].start(t))
	}
	if invite := hosts[0].session.Invite(); !strings.HasPrefix(invite, "framerail://127.0.0.1:") {
		t.Errorf("the invite is %s", invite)
	}
	guests[0] = dial(t, hosts[0].session.Invite(), netplay.DialOptions{Conditions: rough})
	guests[1] = dial(t, hosts[1].session.Invite(), netplay.DialOptions{WebSocket: true, Conditions: rough})
	guests[2] = dial(t, tcpOnly(t, hosts[2].session.Invite()), netplay.DialOptions{})
	for _, g := range guests {
		waits = append(waits, g.start(t))
	}
	for i, g := range guests {
		eventually(t, "the guest's input", func() bool { return steps[i].Load() > 30 })
		first := hosts[i].session.Status().Confirmed
		eventually(t, "the host's frames", func() bool { return g.session.Status().Confirmed > first })
		hosts[i].p.Stop()
	}
	for _, wait := range waits {
		wait()
	}
	for i, g := range guests {
		agree(t, hosts[i], g)
	}
}

func TestWhoIsLetIn(t *testing.T) {
	web := httptest.NewUnstartedServer(nil)
	web.StartTLS()
	web.Close()
	files, roots := netplay.WriteCertificate(t, t.TempDir(), web.TLS.Certificates[0])

	open := func(options netplay.ListenOptions) string {
		host := newGame(pipeline.Config{})
		t.Cleanup(func() { _ = host.p.Close() })
		return netplay.Host[pad](host.p, listen(t, options), netplay.HostOptions{
			Secret: "open/sesame", Settings: map[string]string{"map": "docks"},
			Admit: func(a netplay.Applicant) error {
				if a.Token == "forged" {
					return errors.New("that token is not \x1b[31mours")
				}
				return nil
			},
		}).Invite()
	}
	pinned, other, own := open(netplay.ListenOptions{}), open(netplay.ListenOptions{}), open(files)
	cut := strings.LastIndex(pinned, "/")
	for _, c := range []struct {
		invite  string
		options netplay.DialOptions
		want    string
	}{
		{invite: "invite " + pinned + "\r\n"},
		{invite: own, options: netplay.DialOptions{Roots: roots}},
		{invite: own, options: netplay.DialOptions{Roots: roots, WebSocket: true}},
		{invite: own, want: "certificate"},
		{invite: pinned[:cut], want: "certificate"},
		{invite: pinned[:cut] + other[strings.LastIndex(other, "/"):], want: "not the one in the invite"},
		{invite: pinned[:len(pinned)-3], want: "cut short"},
		{invite: "127.0.0.1:4000", want: "not an invite"},
		{invite: strings.Replace(pinned, "sesame", "barley", 1), want: "no match with that invite"},
		{invite: pinned, options: netplay.DialOptions{Token: "forged"}, want: "not  [31mours"},
		{invite: pinned, options: netplay.DialOptions{Name: strings.Repeat("n", 65)}, want: "64 bytes"},
		{invite: pinned, options: netplay.DialOptions{Token: strings.Repeat("t", 9000)}, want: "more than 8192 bytes"},
	} {
		link, err := netplay.Dial(t.Context(), c.invite, c.options)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "sesame") {
			t.Errorf("%s gave %v, and not %q", c.invite, err, c.want)
		}
		if err == nil {
			if link.Close(); link.Settings()["map"] != "docks" || link.Rate() != 60 {
				t.Errorf("the settings are %v", link.Settings())
			}
		}
	}
}

func TestAProgramsNameStandsWithoutTheFlag(t *testing.T) {
	host, guest := newGame(pipeline.Config{}), newGame(pipeline.Config{})
	var err error
	if host.session, err = netplay.Open[pad](t.Context(), host.p, &netplay.Flags{Serve: ":0", Output: io.Discard, HostOptions: netplay.HostOptions{Name: "ann"}}); err != nil {
		t.Fatal(err)
	}
	if guest.session, err = netplay.Open[pad](t.Context(), guest.p, &netplay.Flags{Join: host.session.Invite(), DialOptions: netplay.DialOptions{Name: "bob"}}); err != nil {
		t.Fatal(errors.Join(err, host.p.Close()))
	}
	hostEnded, guestEnded := host.start(t), guest.start(t)
	eventually(t, "both players", func() bool { return guest.session.Status().Players == 2 })
	host.p.Stop()
	hostEnded()
	if guestEnded(); !strings.HasPrefix(host.changes(), "0 ann joined; 1 bob joined; ") {
		t.Errorf("the game was told %q", host.changes())
	}
}

func TestAnInviteNamesThePublicAddress(t *testing.T) {
	for public, want := range map[string]string{
		"play.example": "//play.example:", "play.example:9": "//play.example:9/", "2001:db8::1": "//[2001:db8::1]:", "[2001:db8::1]:9": "//[2001:db8::1]:9/",
		"https://play.example": "cannot name", "my host": "cannot name", "play.example/": "cannot name", ":9": "cannot name", "play.example:": "cannot name",
	} {
		host, invite := newGame(pipeline.Config{}), new(strings.Builder)
		_, err := netplay.Open[pad](t.Context(), host.p, &netplay.Flags{Serve: ":0", Public: public, Output: invite})
		if got := fmt.Sprint(invite, errors.Join(err, host.p.Close())); !strings.Contains(got, want) {
			t.Errorf("%q gave %s", public, got)
		}
	}
	if flags := (netplay.Flags{Serve: ":0", Name: strings.Repeat("n", netplay.MaxNameSize+1)}); flags.Check() == nil {
		t.Error("a host may have a name that no guest may")
	}
}
