package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

const asProgram = "ARENA_TEST_IS_THE_PROGRAM"

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func playsInRealTime(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
}

// process is the program, running.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.Writer
	exited chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

func start(t testing.TB, args ...string) *process {
	t.Helper()
	return startCommand(t, exec.Command(os.Args[0], args...))
}

func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0"), p, p
	var err error
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // status reads the result
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		if <-p.exited; t.Failed() {
			t.Logf("arena %q printed:\n%s", cmd.Args[1:], p.printed())
		}
	})
	return p
}

// withoutSound hides the machine's sound device, if it has one.
func withoutSound(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), "PULSE_SERVER=unix:"+filepath.Join(t.TempDir(), "none"), "ALSA_CONFIG_PATH="+os.DevNull)
	return cmd
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// status waits for the exit status.
func (p *process) status() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// state waits for a clean exit, and returns the state line.
func (p *process) state() string {
	p.t.Helper()
	if status := p.status(); status != 0 {
		p.t.Fatalf("it exited with status %d", status)
	}
	return p.await(0, `state [0-9a-f]{16}`)
}

// await waits for a match in what is printed past an offset, and returns its last group.
func (p *process) await(offset int, pattern string) string {
	p.t.Helper()
	var match []string
	until(p.t, pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.printed()[offset:])
		return match != nil
	})
	return match[len(match)-1]
}

// ask types a line at the console, and awaits the answer.
func (p *process) ask(line, pattern string) string {
	p.t.Helper()
	offset := len(p.printed())
	if _, err := fmt.Fprintln(p.stdin, line); err != nil {
		p.t.Fatal(err)
	}
	return p.await(offset, pattern)
}

// x returns how far across the arena an entity is.
func (p *process) x(name string) (x float64) {
	p.t.Helper()
	if _, err := fmt.Sscan(p.ask("Exec("+name+", GetPosition)", `(\d+(?:\.\d+)?),? -?\d`), &x); err != nil {
		p.t.Fatal(err)
	}
	return x
}

// awaitCrossing starts the race with a racer just behind the line, and waits for it to cross. Its
// autopilot would turn back for the first beacon, so it is put there again until a key takes it over.
func (p *process) awaitCrossing(name string) {
	p.t.Helper()
	p.ask("Exec(referee, SetState, Racing)", `.+\n`)
	until(p.t, name+" to cross the start line", func() bool {
		x := p.x(name)
		if x < 16 {
			p.ask("Exec("+name+", Teleport, 16.5, 27)", `.+\n`)
		}
		return x > 18
	})
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
