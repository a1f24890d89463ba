package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The children here are shell scripts, which shows that any language will do.

func TestMain(m *testing.M) {
	if path := os.Getenv("FRAMERAIL_TEST_UP"); path != "" {
		f, err := Load(path)
		if err == nil {
			err = f.Up(context.Background(), os.Stdout, os.Stdout)
		}
		fmt.Println(err)
		return
	}
	os.Exit(m.Run())
}

type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (w *transcript) Write(data []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	return w.text.Write(data)
}

func (w *transcript) String() string {
	w.Lock()
	defer w.Unlock()
	return w.text.String()
}

func eventually(t *testing.T, what fmt.Stringer, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting, after:\n%s", what)
		}
	}
}

func (w *transcript) await(t *testing.T, part string) {
	t.Helper()
	eventually(t, w, func() bool { return strings.Contains(w.String(), part) })
}

// requireGone waits for the end of each process that a script has printed as "pid N".
func (w *transcript) requireGone(t *testing.T, count int) {
	t.Helper()
	pids := regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(w.String(), -1)
	if len(pids) != count {
		t.Fatalf("want %d processes in:\n%s", count, w)
	}
	for _, pid := range pids {
		eventually(t, w, func() bool {
			stat, err := os.ReadFile("/proc/" + pid[1] + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

const ready = "echo framerail:ready; "

// write makes a cluster file from pairs of a process's keys and its script.
func write(t *testing.T, top string, processes ...string) string {
	folder := t.TempDir()
	source := top + "\n[broker]\nkey = 'key.json'\n"
	for i := 0; i < len(processes); i += 2 {
		source += fmt.Sprintf("[[process]]\n%s\ncommand = ['sh', '-c', %q]\n", strings.ReplaceAll(processes[i], ";", "\n"), "read -r orders; "+processes[i+1])
	}
	for name, content := range map[string]string{"c.toml": source, "key.json": `{"password":"the key"}`} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, "c.toml")
}

func up(ctx context.Context, t *testing.T, path string, out *transcript) error {
	f, err := Load(path)
	if err != nil {
		t.Error(err)
		return err
	}
	return f.Up(ctx, out, out)
}

func TestAFailedProcessIsStartedAgainWithBackoffUntilItsRestartsRunOut(t *testing.T) {
	t.Parallel()
	var out transcript
	err := up(t.Context(), t, write(t, "",
		"type = 'server'", "echo pid $$; printf loading...; "+ready+"cat",
		"type = 'unit'; name = 'u'; restarts = 2", `echo "$orders"; sleep 600 >/dev/null 2>&1 & echo pid $!; `+ready+"exit 3",
	), &out)
	if err == nil || !strings.Contains(err.Error(), "u failed, and has used all 2 of its restarts: exit status 3") {
		t.Errorf("got %v", err)
	}
	for _, want := range []string{"again in 100ms", "again in 200ms", `"restarts":2`, `"stopTimeoutMs":5000`, "| loading...\n", `"login":"game.units.u"`} {
		out.await(t, want)
	}
	if out.requireGone(t, 4); strings.Contains(out.String(), "the key") {
		t.Errorf("a child was given the key:\n%s", &out)
	}
}

func TestAProcessThatIsNeverReadyEndsItAll(t *testing.T) {
	t.Parallel()
	for want, script := range map[string]string{"did not print": "exec sleep 600", "did not start: exit status 1": "exit 1"} {
		timeout := map[bool]string{true: "ready_timeout = '50ms'"}[want == "did not print"]
		if err := up(t.Context(), t, write(t, timeout, "type = 'server'", script), new(transcript)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAStopReachesEveryProcessAndKillsOneThatIgnoresIt(t *testing.T) {
	t.Parallel()
	var out transcript
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !strings.Contains(out.String(), "server     | begin") {
			time.Sleep(2 * time.Millisecond)
		}
		stop()
	}()
	err := up(ctx, t, write(t, "stop_timeout = '300ms'",
		"type = 'server'", "echo pid $$; "+ready+"exec cat",
		"type = 'unit'; name = 'deaf'", "trap '' TERM; echo pid $$; "+ready+"exec sleep 600",
	), &out)
	if out.requireGone(t, 2); err == nil || !strings.Contains(err.Error(), "was killed") {
		t.Errorf("got %v", err)
	}
}

func TestSignalsArePassedOnAndAKilledLauncherLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	var out transcript
	launcher := exec.Command(os.Args[0])
	launcher.Stdout = &out
	launcher.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "FRAMERAIL_TEST_UP="+write(t, "",
		"type = 'server'", "trap 'echo got it' USR1; echo pid $$; "+ready+"for i in $(seq 3000); do sleep 0.02; done"))
	if err := launcher.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = launcher.Process.Kill(); _ = launcher.Wait() }
	defer kill()
	out.await(t, "| ready")
	if err := launcher.Process.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	out.await(t, "got it")
	kill()
	out.requireGone(t, 1)
}
