//go:build linux

package remote_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
)

const (
	unitName   = "game.units.echo"
	clientName = "game.players.alice"
)

// audit replays a server's journal in this process. It requires that no event is
// doubled or out of order, and that they skip no more often than a peer was lost.
func audit(t *testing.T, journal string) (losses map[string]int) {
	t.Helper()
	p := rig.Pipeline(t, pipeline.Config{Rate: 200})
	seen := buildServer(p, remote.Config{}, io.Discard)
	p.Replay(journal, pipeline.ReplayOptions{})
	must(t, p.Run(t.Context()))
	numbers, losses := map[string][]int{}, map[string]int{}
	for _, e := range seen.echoes.All() {
		numbers["units.echo"] = append(numbers["units.echo"], int(e.N))
	}
	for _, note := range seen.notes.All() {
		n, _ := strconv.Atoi(note.Event.Text)
		numbers[note.Client] = append(numbers[note.Client], n)
	}
	for _, s := range seen.statuses.All() {
		if s.Change == remote.Lost || s.Change == remote.Gap {
			losses[s.Peer]++
		}
	}
	if len(numbers) != 2 {
		t.Fatalf("the journal has events from %d peers", len(numbers))
	}
	for peer, all := range numbers {
		skips := 0
		for i := 1; i < len(all); i++ {
			if all[i] > all[i-1]+1 {
				skips++
			}
			if all[i] <= all[i-1] || skips > losses[peer] {
				t.Fatalf("from %s, %d follows %d; reported losses: %v", peer, all[i], all[i-1], losses)
			}
		}
	}
	return losses
}

func TestUnitsAndClientsArePausedAndKilled(t *testing.T) {
	t.Parallel()
	journal := filepath.Join(t.TempDir(), "journal")
	server := part(t, "game", []string{"JOURNAL=" + journal, "TIMEOUT=1s"})
	env := []string{"URL=" + server.await("listening", 1)}
	unit, client := part(t, unitName, env), part(t, clientName, env)
	server.advance(0, 20, 20)

	unit.signal(syscall.SIGSTOP)
	server.advance(20, 0, 5)
	unit.signal(syscall.SIGCONT)
	server.advance(0, 40, 0)
	server.await("units.echo: late", 1)

	unit.kill()
	unit = part(t, unitName, env)
	server.await("units.echo: joined", 2)
	server.advance(0, 20, 0)

	unit.signal(syscall.SIGSTOP)
	client.signal(syscall.SIGSTOP)
	server.await("units.echo: lost: it was silent", 1)
	server.await("players.alice: lost: it was silent", 1)
	unit.signal(syscall.SIGCONT)
	client.signal(syscall.SIGCONT)
	server.advance(0, 20, 20)

	server.finish()
	must(t, unit.wait())
	must(t, client.wait())
	audit(t, journal)
}

func TestAnExternalBrokerIsKilledAndStartedAgain(t *testing.T) {
	t.Parallel()
	var users []any
	for _, name := range []string{"game", unitName, clientName} {
		publish, subscribe, err := remote.Permissions(name)
		must(t, err)
		users = append(users, map[string]any{
			"user": name, "password": rig.At("", name).Password.Reveal(),
			"permissions": map[string]any{"publish": publish, "subscribe": subscribe},
		})
	}
	config, journal := filepath.Join(t.TempDir(), "nats.conf"), filepath.Join(t.TempDir(), "journal")
	text, err := json.Marshal(map[string]any{"authorization": map[string]any{"users": users, "timeout": 30}})
	must(t, err)
	must(t, os.WriteFile(config, text, 0o600))
	program, err := exec.LookPath("nats-server")
	if err != nil {
		program = os.Args[0]
	}
	start := func(port string) (*child, string) {
		broker := spawn(t, []string{partVariable + "=nats-server"}, program, "-c", config, "-a", "127.0.0.1", "-p", port)
		return broker, "nats://" + broker.await("Listening for client connections on", 1)
	}
	broker, address := start("-1")
	env := []string{"URL=" + address, "JOURNAL=" + journal, "TIMEOUT=20s"}
	server := part(t, "game", env)
	unit, client := part(t, unitName, env), part(t, clientName, env)
	server.advance(0, 20, 20)

	broker.signal(syscall.SIGSTOP) // what it has taken and not passed on dies with it
	server.advance(10, 0, 0)
	broker.kill()
	server.advance(10, 0, 0)
	parsed, err := url.Parse(address)
	must(t, err)
	start(parsed.Port())
	server.advance(0, 80, 80)

	server.finish()
	must(t, unit.wait())
	must(t, client.wait())
	if losses := audit(t, journal); len(losses) > 0 {
		t.Errorf("all should have been repaired, but the losses are %v", losses)
	}
}

// machines makes two network namespaces with a cable between them, and returns
// the command that runs a program in each. The first is at 10.77.0.1.
func machines(t *testing.T) (a, b []string) {
	for _, program := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(program); err != nil || os.Geteuid() != 0 {
			t.Skip("this needs root, ip and nft")
		}
	}
	names := []string{fmt.Sprint("framerail-a-", os.Getpid()), fmt.Sprint("framerail-b-", os.Getpid())}
	for _, name := range names {
		if out, err := exec.Command("ip", "netns", "add", name).CombinedOutput(); err != nil {
			t.Skipf("network namespaces cannot be made here: %s", out)
		}
		t.Cleanup(func() { shell(t, nil, "ip netns delete "+name) })
	}
	a, b = []string{"ip", "netns", "exec", names[0]}, []string{"ip", "netns", "exec", names[1]}
	shell(t, a, "ip link add cable type veth peer name cable netns "+names[1])
	for i, machine := range [][]string{a, b} {
		shell(t, machine, fmt.Sprintf("ip address add 10.77.0.%d/24 dev cable", i+1))
		shell(t, machine, "ip link set cable up")
	}
	shell(t, a, "nft add table inet test")
	shell(t, a, "nft add chain inet test in { type filter hook input priority 0 ; }")
	return a, b
}

func shell(t *testing.T, under []string, line string) {
	t.Helper()
	words := slices.Concat(under, strings.Fields(line))
	if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func TestPacketsAreDroppedAndTheCableIsCut(t *testing.T) {
	t.Parallel()
	a, b := machines(t)
	cert, key := certificate(t, "10.77.0.1")
	journal := filepath.Join(t.TempDir(), "journal")
	server := part(t, "game", []string{"LISTEN=10.77.0.1:4222", "CERT=" + cert, "KEY=" + key, "JOURNAL=" + journal, "TIMEOUT=20s"}, a...)
	env := []string{"URL=" + server.await("listening", 1), "CERT=" + cert}
	unit, client := part(t, unitName, env, b...), part(t, clientName, env, b...)
	server.advance(0, 20, 20)
	for _, rule := range []string{"numgen inc mod 5 0 drop", "drop", "meta l4proto tcp reject with tcp reset"} {
		shell(t, a, "nft add rule inet test in "+rule)
		server.advance(50, 0, 0)
		shell(t, a, "nft flush chain inet test in")
		server.advance(0, 80, 80)
	}
	server.finish()
	must(t, unit.wait())
	must(t, client.wait())
	if losses := audit(t, journal); len(losses) > 0 {
		t.Errorf("all should have been repaired, but the losses are %v", losses)
	}
}
