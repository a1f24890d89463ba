//go:build !js

package broker

// Invariants:
//   - A login is noted before it is checked, and looked up in the withdrawn after. So
//     one that Withdraw overlaps is either refused or disconnected.
//   - Only hashes of passwords are kept.

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// logins checks each connection's login, binds it to its name's subjects, and ends it when its time is up.
type logins struct {
	config Config
	server *server.Server
	own    string // the password of the broker's own connection

	mu        sync.Mutex
	live      map[uint64]*login      // by connection
	withdrawn map[[32]byte]time.Time // until when; zero is for ever

	speaking sync.Mutex
	voice    *nats.Conn // tells servers of ended logins; made when first needed
	closed   bool
}

type login struct {
	name    string
	digest  [32]byte
	leaf    bool
	checked bool
	expires time.Time
	timer   *time.Timer
}

const ownUser = "(broker)"

func newLogins(config Config) *logins {
	return &logins{config: config, own: rand.Text(), live: map[uint64]*login{}, withdrawn: map[[32]byte]time.Time{}}
}

func digest(name, password string) [32]byte { return sha256.Sum256([]byte(name + "\x00" + password)) }

func same(expected, given string) bool {
	return expected != "" && subtle.ConstantTimeCompare([]byte(expected), []byte(given)) == 1
}

// Check implements server.Authentication.
func (l *logins) Check(c server.ClientAuthentication) bool {
	user, password, id := c.GetOpts().Username, c.GetOpts().Password, c.GetID()
	if user == ownUser {
		return same(l.own, password)
	}
	name := strings.TrimPrefix(user, KeyUser)
	parts, err := wire.SplitName(name)
	if err != nil {
		return false
	}
	entry := &login{name: name, digest: digest(name, password), leaf: c.Kind() == server.LEAF}
	l.mu.Lock()
	l.live[id] = entry
	l.mu.Unlock()

	expires, ok := l.verify(entry, parts, password)

	l.mu.Lock()
	if _, withdrawn := l.withdrawn[entry.digest]; withdrawn || !ok {
		delete(l.live, id)
		l.mu.Unlock()
		return false
	}
	if entry.checked, entry.expires = true, expires; !expires.IsZero() {
		entry.timer = time.AfterFunc(time.Until(expires), func() { l.expire(id) })
	}
	l.mu.Unlock()
	publish, subscribe := wire.Permissions(parts)
	c.RegisterUser(&server.User{Username: user, ConnectionDeadline: expires, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}})
	return true
}

// verify asks the operator's hook only about clients, so that no token can make a server, a unit or a multiplexer.
func (l *logins) verify(entry *login, parts []string, password string) (expires time.Time, ok bool) {
	if same(l.config.Password(entry.name), password) {
		return time.Time{}, true
	}
	if l.config.Login == nil || len(parts) != 3 || parts[1] == wire.Units || entry.leaf || password == "" {
		return time.Time{}, false
	}
	expires, err := l.config.Login(entry.name, password)
	if err == nil && !expires.IsZero() && time.Until(expires) <= 0 {
		err = errors.New("it has expired")
	}
	if err != nil {
		l.config.Log.Info("a login was refused", "name", entry.name, "why", strings.ReplaceAll(err.Error(), password, "(secret)"))
	}
	return expires, err == nil
}

// expire ends the session of a login whose time is up, unless its name has logged in again.
func (l *logins) expire(id uint64) {
	l.mu.Lock()
	entry := l.live[id]
	delete(l.live, id)
	renewed := entry == nil
	for later, other := range l.live {
		renewed = renewed || later > id && other.checked && other.name == entry.name
	}
	l.mu.Unlock()
	if !renewed {
		l.logout(entry.name, "its login has expired")
	}
}

func (l *logins) withdraw(name string) {
	var ids []uint64
	l.mu.Lock()
	l.withdrawn[digest(name, l.config.Password(name))] = time.Time{}
	for id, entry := range l.live {
		if entry.name == name {
			l.withdrawn[entry.digest], ids = entry.expires, append(ids, id)
			l.forget(id)
		}
	}
	l.mu.Unlock()
	for _, id := range ids {
		_ = l.server.DisconnectClientByID(id) // it may have gone
	}
	l.logout(name, "its login was withdrawn")
}

func (l *logins) forget(id uint64) {
	if timer := l.live[id].timer; timer != nil {
		timer.Stop()
	}
	delete(l.live, id)
}

// logout speaks for a peer, so that its server need not wait for the silence.
func (l *logins) logout(name, reason string) {
	parts, _ := wire.SplitName(name)
	l.speaking.Lock()
	defer l.speaking.Unlock()
	if len(parts) != 3 || l.closed {
		return
	}
	var err error
	if l.voice == nil {
		l.voice, err = nats.Connect("", nats.InProcessServer(l.server), nats.UserInfo(ownUser, l.own), nats.Timeout(handshake), nats.NoCallbacksAfterClientClose())
	}
	if err == nil {
		err = l.voice.Publish(wire.UpSubject(parts[0], parts[1], parts[2]), (&wire.Message{Kind: wire.Logout, Reason: reason}).Encode())
	}
	if err != nil {
		l.config.Log.Warn("a server could not be told that a login has ended, and will time it out", "name", name, "error", err)
	}
}

// patrol forgets the logins of connections that have gone, and disconnects a peer with
// needless subscriptions: each would get a copy of every tick. NATS has one limit for all.
func (l *logins) patrol(ctx context.Context) error {
	const interval, peerSubscriptions = 10 * time.Second, 64
	for rounds := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-rounds:
		}
		l.mu.Lock()
		maps.DeleteFunc(l.withdrawn, func(_ [32]byte, until time.Time) bool { return !until.IsZero() && time.Until(until) < 0 })
		gone := maps.Clone(l.live)
		maps.DeleteFunc(gone, func(_ uint64, entry *login) bool { return entry.leaf || !entry.checked })
		l.mu.Unlock()
		open, err := l.server.Connz(&server.ConnzOptions{Limit: server.DEFAULT_MAX_CONNECTIONS})
		if err != nil {
			continue
		}
		noLeaves := l.server.NumLeafNodes() == 0
		for _, c := range open.Conns {
			if entry := gone[c.Cid]; entry != nil && strings.Count(entry.name, ".") == 2 && c.NumSubs > peerSubscriptions {
				l.config.Log.Warn("a peer has too many subscriptions, and is disconnected", "name", entry.name, "limit", peerSubscriptions)
				_ = l.server.DisconnectClientByID(c.Cid) // it may have gone
			}
			delete(gone, c.Cid)
		}
		l.mu.Lock()
		for id, entry := range l.live {
			if gone[id] != nil || entry.leaf && entry.checked && noLeaves {
				l.forget(id)
			}
		}
		l.mu.Unlock()
	}
}

func (l *logins) close() {
	l.mu.Lock()
	for id := range l.live {
		l.forget(id)
	}
	l.mu.Unlock()
	l.speaking.Lock()
	defer l.speaking.Unlock()
	if l.closed = true; l.voice != nil {
		l.voice.Close()
	}
}
