package window_test

import (
	"image"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/internal/xvfb"
	"github.com/framerail/framerail/render"
)

// session is the program, running on a display of its own.
type session struct {
	*xvfb.Display
	t      testing.TB
	window string
	exited chan error

	mu     sync.Mutex
	output strings.Builder
}

func start(t testing.TB, mode string, env ...string) *session {
	s := &session{Display: xvfb.Start(t, 640, 480), t: t, exited: make(chan error, 1)}
	cmd := s.Command(os.Args[0])
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(cmd.Env, env, []string{modeVariable + "=" + mode, "GORACE=atexit_sleep_ms=0"}), s, s
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { s.exited <- cmd.Wait() }()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the program printed %q", s.lines(false))
		}
	})
	s.window = s.Window("under test")
	s.await("Resize {480 270}")
	return s
}

func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

// lines returns either the program's lines that count frames, or all its others.
func (s *session) lines(frames bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(strings.Split(s.output.String(), "\n"), func(line string) bool { return (line == "frame") != frames })
}

// await waits for the program to have printed the given lines, in order.
func (s *session) await(want ...string) {
	s.t.Helper()
	s.Until(strings.Join(want, ", "), func() bool {
		rest := want
		for _, line := range s.lines(false) {
			if len(rest) > 0 && strings.Contains(line, rest[0]) {
				rest = rest[1:]
			}
		}
		return len(rest) == 0
	})
}

func (s *session) awaitExit() (err error) {
	s.t.Helper()
	s.Until("the program to end", func() bool { return len(s.exited) > 0 })
	s.await("closed")
	return <-s.exited
}

// awaitGallery waits for the screen to match the CPU's picture.
func (s *session) awaitGallery(name string, width, height int, background render.Color, tolerance int) {
	s.t.Helper()
	var l render.List
	gallery(&l, strings.HasPrefix(name, "gpu"))
	want, err := new(render.Renderer).Draw(nil, &render.Scene{Width: width, Height: height, Background: background, Lists: []*render.List{&l}})
	if err != nil {
		s.t.Fatal(err)
	}
	var got *image.RGBA
	defer func() {
		if dir := os.Getenv("RENDER_PICTURES"); dir != "" {
			s.t.Log(render.SavePNG(filepath.Join(dir, name+".png"), got), render.SavePNG(filepath.Join(dir, name+"-want.png"), want))
		}
	}()
	s.Until("the picture "+name, func() bool {
		got = s.Screenshot(want.Rect)
		wrong := 0
		for i := range got.Pix {
			if d := int(got.Pix[i]) - int(want.Pix[i]); max(d, -d) > tolerance {
				wrong++
			}
		}
		return wrong <= 10*tolerance // a GPU may take the other texel on the line between two
	})
}

// neitherStallsTheOther stalls the pipeline and then the window.
func (s *session) neitherStallsTheOther() {
	s.Do("key", "F1")
	s.await("refreshed")
	s.Freeze(func() {
		before := len(s.lines(true))
		s.Until("frames while the window is stalled", func() bool { return len(s.lines(true)) > before+12 })
	})
}

func TestWindowShowsTheViewAndFeedsInput(t *testing.T) {
	t.Parallel()
	journal := journalVariable + "=" + filepath.Join(t.TempDir(), "journal")
	s := start(t, "cpu record", journal)
	s.awaitGallery("cpu", width, height, backgrounds[0], 0)

	s.Do("keydown", "shift", "key", "--delay", "0", "a", "keyup", "shift")
	s.await("Press ShiftLeft", "Press A", "Text A", "Release ShiftLeft")
	s.await("Press A", "Release A")
	s.Do("key", "Left", "7", "F12", "KP_Enter", "bracketleft")
	for _, key := range []string{"Left", "7", "F12", "NumpadEnter", "BracketLeft"} {
		s.await("Press "+key, "Release "+key)
	}
	s.Do("mousemove", "30", "40", "click", "3", "click", "4")
	s.await("Move {30 40}", "Press MouseRight", "Release MouseRight", "Wheel {0 1}")

	s.Do("key", "space", "windowsize", s.window, "600", "400")
	s.await("Resize {600 400}")
	s.awaitGallery("resized", 600, 400, backgrounds[1], 0)
	s.neitherStallsTheOther()

	s.Close(s.window)
	if err := s.awaitExit(); err != nil {
		t.Error(err)
	}

	replayed, err := runWithNoDisplay("headless replay", journal)
	replayed = regexp.MustCompile(`(?m)^.*WARN.*\n`).ReplaceAllString(replayed, "") // that the window is missing
	if played := s.output.String(); err != nil || replayed != played {
		t.Errorf("the replay ended with %v, and printed %q, not %q", err, replayed, played)
	}
}

func TestGPUDrawsWhatTheCPUDoes(t *testing.T) {
	t.Parallel()
	s := start(t, "gpu crowded")
	s.awaitGallery("gpu", width, height, backgrounds[0], 3)
	s.Do("key", "space", "windowsize", s.window, "501", "303")
	s.awaitGallery("gpu-resized", 501, 303, backgrounds[1], 3)
	s.Do("key", "F3")
	if err := s.awaitExit(); err == nil {
		t.Error("a stage failed, but Run returned nil")
	}
	s.await("out of fuel")
}

func TestLateStartAndInterpolation(t *testing.T) {
	t.Parallel()
	s := start(t, "late interpolate")
	s.Do("key", "space")
	s.awaitGallery("late", width, height, backgrounds[1], 0)
	s.neitherStallsTheOther()
	s.Do("key", "F2")
	if err := s.awaitExit(); err != nil {
		t.Error(err)
	}
}

func TestClosingDoesNotWaitForTheNextFrame(t *testing.T) {
	t.Parallel()
	s := start(t, "slow empty")
	s.Close(s.window)
	if err := s.awaitExit(); err != nil || len(s.lines(true)) != 1 {
		t.Errorf("the program ended with %v after %d frames, want nil and 1", err, len(s.lines(true)))
	}
}

func TestFocusCursorAndFullscreen(t *testing.T) {
	t.Parallel()
	s := start(t, "empty")
	s.Do("mousemove", "30", "40")
	s.await("Move {30 40}")
	s.Do("mousemove", "35", "38", "keydown", "a")
	s.await("Move {35 38} by {5 -2}", "Press A")
	root, err := s.Command("xdotool", "search", "--maxdepth", "0", "").Output()
	if err != nil {
		t.Fatal(err)
	}
	s.Do("windowfocus", strings.TrimSpace(string(root)))
	s.await("Press A", "Release A")
	s.await("Press A", "Blur")
	s.Do("keyup", "a", "windowfocus", s.window)
	s.await("Press A", "Blur", "Focus")

	s.Do("key", "F4")
	s.Until("the mouse to pass the edge of the screen", func() bool {
		s.Do("mousemove_relative", "100", "0")
		return slices.ContainsFunc(s.lines(false), regexp.MustCompile(`^Move \{\d{4} .* by \{[1-9]`).MatchString)
	})
	s.Do("key", "F5")
	s.await("Press F5", "Resize {640 480}")
	s.Do("key", "F6")
	s.await("Press F6", "Resize {480 270}")
}

// A window manager enforces the size. This display has none, so the test reads what one would.
func TestAWindowAsksForItsMinSize(t *testing.T) {
	if _, err := exec.LookPath("xprop"); err != nil {
		t.Skip("xprop is not installed")
	}
	t.Parallel()
	s := start(t, "hidpi empty")
	s.Until("the least size to be 320 by 1", func() bool {
		hints, err := s.Command("xprop", "-id", s.window, "WM_NORMAL_HINTS").Output()
		return err == nil && strings.Contains(string(hints), "minimum size: 320 by 1\n")
	})
}

func runWithNoDisplay(mode string, env ...string) (string, error) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = slices.Concat(env, []string{modeVariable + "=" + mode, "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestWithNoDisplay(t *testing.T) {
	if _, err := os.Stat("/dev/fb0"); err == nil || runtime.GOOS != "linux" {
		t.Skip("this machine has a screen that cannot be taken away")
	}
	if out, err := runWithNoDisplay("headless brief"); err != nil || strings.Count(out, "frame\n") != 3 {
		t.Errorf("headless: %v: %s", err, out)
	}
	if out, err := runWithNoDisplay("cpu"); err == nil || !strings.Contains(out, "to run headless") || !strings.Contains(out, "ErrNoDisplay: true") || strings.Contains(out, "frame\n") {
		t.Errorf("with a window: %v: %s", err, out)
	}
}

// BenchmarkKeyLag times a key press at the X server to the changed pixel in its framebuffer.
func BenchmarkKeyLag(b *testing.B) {
	for _, c := range [][2]string{{"independent", "empty drifting"}, {"late-start", "empty drifting late"}} {
		b.Run(c[0], func(b *testing.B) {
			s, r := start(b, c[1]), rand.New(rand.NewPCG(1, 2))
			keys := s.Script()
			press := func(number int) time.Duration {
				time.Sleep(20*time.Millisecond + time.Duration(r.Int64N(int64(time.Second/60))))
				sent := time.Now()
				if _, err := keys.Write([]byte("key --delay 0 space\n")); err != nil {
					b.Fatal(err)
				}
				for s.Screenshot(image.Rect(9, 9, 10, 10)).Pix[0] != backgrounds[number%2].R {
					if time.Sleep(100 * time.Microsecond); time.Since(sent) > 10*time.Second {
						b.Fatal("the picture did not change")
					}
				}
				return time.Since(sent)
			}
			press(1)
			var lags []time.Duration
			for b.Loop() {
				lags = append(lags, press(len(lags)))
			}
			slices.Sort(lags)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(lags[len(lags)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(lags[len(lags)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}
