package main

import (
	"bytes"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/xvfb"
)

// serve starts a host with no bots in the way, and returns it with its invite.
func serve(t *testing.T, args ...string) (*process, string) {
	t.Helper()
	host := start(t, append(strings.Fields("--headless --serve :0 --bots 0 --crates 7 --threads 1 --console"), args...)...)
	return host, host.await(0, `invite (\S+)\n`)
}

func (p *process) awaitPlayer(name string) {
	p.t.Helper()
	until(p.t, name+" to join", func() bool { return strings.Contains(p.ask("Entities", `(?s)sky.*\n`), name) })
}

func TestEveryProcessEndsInTheHostsState(t *testing.T) {
	playsInRealTime(t)
	folder := t.TempDir()
	journals, picture := []string{filepath.Join(folder, "host"), filepath.Join(folder, "ada")}, filepath.Join(folder, "spectator.png")
	host, invite := serve(t, "--record", journals[0])
	spectator := start(t, "--headless", "--threads", "1", "--spectate", invite, "--png", picture, "--record", filepath.Join(folder, "spectator"))
	ada := start(t, "--headless", "--threads", "1", "--join", invite, "--name", "ada", "--net", "lag=100ms,jitter=20ms,loss=5%", "--record", journals[1])
	host.awaitPlayer("player2")
	for _, name := range []string{"ada", "spectator"} {
		until(t, name+" to have the state", func() bool {
			info, err := os.Stat(filepath.Join(folder, name))
			return err == nil && info.Size() > 0
		})
	}
	host.ask("Exec(referee, SetState, Racing)", `.+\n`)
	grid := host.x("player2")
	until(t, "the autopilot to drive", func() bool { return host.x("player2") > grid+5 })
	host.ask("Quit", "state")
	played := host.state()
	states := []string{ada.state(), spectator.state()}
	for _, journal := range journals {
		states = append(states, start(t, "--headless", "--replay", journal).state())
	}
	if !slices.Equal(states, slices.Repeat([]string{played}, 4)) || strings.Contains(host.printed(), "differs") {
		t.Errorf("the host gave %q, and the guests and the replays %q", played, states)
	}
	seen, _, err := image.Decode(bytes.NewReader(read(t, picture)))
	if err != nil || !shows(seen, slate) || !shows(seen, gold) {
		t.Errorf("the spectator saw no walls or no standings (error: %v)", err)
	}
}

func TestAGuestPlaysInAWindow(t *testing.T) {
	playsInRealTime(t)
	display := xvfb.Start(t, 1280, 720)
	host, invite := serve(t)
	guest := startCommand(t, withoutSound(t, display.Command(os.Args[0], "--join", invite, "--name", "bo")))
	display.Window("Framerail Arena")
	host.awaitPlayer("player2")
	display.Do("keydown", "Right")
	host.awaitCrossing("player2")
	display.Do("keyup", "Right", "key", "Escape")
	guest.state()
	until(t, "the guest's racer to go", func() bool { return strings.Contains(host.ask("Exec(player2, GetPosition)", `.+\n`), "no such entity") })
}
