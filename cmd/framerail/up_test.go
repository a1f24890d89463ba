package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/framerail/framerail/cmd/framerail/internal/cluster"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
)

func runNetworkCommand(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := execute(t.Context(), args, &stdout, &stderr); status != wantStatus {
		t.Fatalf("%q: got the status %d, and\n%s%s", args, status, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func TestUpRunsTheClusterExample(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	t.Parallel()
	folder := t.TempDir()
	example, err := filepath.Abs("../../examples/cluster/cluster.toml")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(example)
	if err != nil {
		t.Fatal(err)
	}
	// The copy differs in keeping the key and the journal in the test's folder.
	key, journal := filepath.Join(folder, "key.json"), filepath.Join(folder, "run.journal")
	runNetworkCommand(t, 0, "credentials", key)
	changed := strings.NewReplacer("[broker]", "[broker]\nkey = '"+key+"'", "[settings]", "[settings]\njournal = '"+journal+"'").Replace(string(source))
	file, err := cluster.Read(example, filepath.Dir(example), strings.NewReader(changed))
	if err != nil {
		t.Fatal(err)
	}
	file.Frames = 30
	var out bytes.Buffer
	if err := file.Up(t.Context(), &out, &out); err != nil || !strings.Contains(out.String(), "recorded 30 ticks") || !strings.Contains(out.String(), "30 frames: 40 bots") {
		t.Fatalf("got %v, and\n%s", err, &out)
	}
	if ticks := runNetworkCommand(t, 0, "log", journal, "--topic", "Tick"); strings.Count(ticks, "\n") != 30 {
		t.Errorf("the journal has\n%s", ticks)
	}
	if plan := runNetworkCommand(t, 0, "up", example, "--frames", "300", "--dry-run"); !strings.Contains(plan, "frames 300") || !strings.Contains(plan, "cluster.units.physics") {
		t.Errorf("got\n%s", plan)
	}
}

func TestFindWithIssuedCredentials(t *testing.T) {
	key, alice := filepath.Join(t.TempDir(), "key.json"), filepath.Join(t.TempDir(), "alice.json")
	runNetworkCommand(t, 0, "credentials", key)
	runNetworkCommand(t, 1, "credentials", key) // a key is never overwritten
	runNetworkCommand(t, 0, "credentials", alice, "--from", key, "--name", "game.players.alice")
	runNetworkCommand(t, 1, "credentials", alice+"2", "--from", alice, "--name", "game.players.bob")

	var config remote.Config
	var err error
	if config.Broker.Key, err = remote.ReadCredentials(key); err != nil {
		t.Fatal(err)
	}
	p := pipeline.New(pipeline.Config{Rate: 128, Threads: 1})
	defer p.Close()
	server := remote.NewServer(p, config)
	server.Admit(remote.Role{Name: "players", Seats: 8})
	if err := p.Step(); err != nil {
		t.Fatal(err)
	}
	var out string
	for _, wait := range []string{"100ms", "1s", "20s"} { // longer only on a crowded machine
		out = runNetworkCommand(t, 0, "find", server.URL(), "--credentials", alice, "--wait", wait)
		if regexp.MustCompile(`game\W+128\W+1\W+players 0/8`).MatchString(out) {
			return
		}
	}
	t.Errorf("got\n%s", out)
}
