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

// serve starts a server with no bots in the way, and returns it with its address.
func serve(t *testing.T, args ...string) (*process, string) {
	t.Helper()
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} { // where the processes find their shared key
		t.Setenv(variable, t.TempDir())
	}
	server := start(t, slices.Concat(emptyServer, []string{"--console"}, args)...)
	return server, server.await(0, `--join (\S+)\n`)
}

var emptyServer = strings.Fields("--headless --serve :0 --bots 0 --crates 0 --threads 1")

func TestTwoProcessesPlayTogether(t *testing.T) {
	playsInRealTime(t)
	folder := t.TempDir()
	journal, picture := filepath.Join(folder, "server.journal"), filepath.Join(folder, "spectator.png")
	server, address := serve(t, "--record", journal)
	ada := start(t, "--headless", "--threads", "1", "--console", "--join", address[strings.LastIndex(address, ":"):], "--name", "ada")
	spectator := start(t, "--headless", "--threads", "1", "--console", "--spectate", address, "--png", picture)
	server.await(0, `players.ada.*joined`)
	spectator.ask("Entities", "sky") // it has connected once it runs frames

	// Each drives their own racer, and only that.
	server.ask("Exec(controls, WalkLeft, start)", `.+\n`)
	ada.ask("ExecOn(server, controls, WalkRight, start)", `.+\n`)
	server.awaitCrossing("players.ada")
	if x := server.x("player"); x > 4 {
		t.Errorf("the host's racer went with ada's, to x = %v", x)
	}
	ada.ask("ExecOn(server, door, Unlock)", `door has not been given`)
	ada.ask("ExecOn(peers, sky, Burst)", `did not pass it on`)
	server.ask("Exec(door, GetState)", "ThreeLocks")

	ada.ask("Quit", "state")
	server.await(0, `players.ada.*left`)
	server.ask("Exec(players.ada, GetPosition)", "no such entity")
	server.ask("Quit", "state")
	played := server.state()

	spectator.state() // it ends with the server
	seen, _, err := image.Decode(bytes.NewReader(read(t, picture)))
	if err != nil || !shows(seen, slate) || !shows(seen, gold) {
		t.Errorf("the spectator saw no walls or no standings (error: %v)", err)
	}
	if replayed := start(t, "--headless", "--replay", journal).state(); replayed != played {
		t.Errorf("the game gave %q, and its replay in one process %q", played, replayed)
	}
}

func TestAGuestPlaysInAWindowAndSeesTheFireworks(t *testing.T) {
	playsInRealTime(t)
	display := xvfb.Start(t, 1280, 720)
	server, address := serve(t)
	guest := startCommand(t, withoutSound(t, display.Command(os.Args[0], "--join", address, "--name", "bo")))
	display.Window("Framerail Arena")
	server.await(0, `players.bo.*joined`)
	display.Do("keydown", "Right")
	server.awaitCrossing("players.bo")
	for _, line := range []string{
		"players.bo, Collect, 1", "players.bo, Collect, 2", "players.bo, Collect, 3",
	} {
		server.ask("Exec("+line+")", `.+\n`)
	}
	server.ask("Exec(players.bo, Teleport, 84, 27)", `.+\n`)
	server.ask("Exec(referee, GetState)", closing)

	// The rockets are the guest's own, set off by the server. Nothing else near the goal is the third team's green.
	display.Until("fireworks", func() bool {
		sky := display.Screenshot(image.Rect(640, 200, 1280, 560))
		for i := 0; i < len(sky.Pix); i += 4 {
			if r, g, b := sky.Pix[i], sky.Pix[i+1], sky.Pix[i+2]; g > 240 && r < 200 && b < 200 {
				return true
			}
		}
		return false
	})
	display.Do("keyup", "Right", "key", "Escape")
	guest.state()
}
