package main

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/xvfb"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestHeadlessIsTheSameOnAnyThreads(t *testing.T) {
	frames, counts := "600", []string{"1", "2", "8"}
	if testing.Short() {
		frames, counts = "8", []string{"1", "8"}
	}
	folder := t.TempDir()
	file := func(threads, kind string) string { return filepath.Join(folder, threads+"."+kind) }
	var first string
	for _, threads := range counts {
		run := start(t, "--headless", "--frames", frames, "--threads", threads, "--png", file(threads, "png"), "--wav", file(threads, "wav"))
		state := run.state()
		if strings.Contains(run.printed(), "events") {
			t.Errorf("the run did not end cleanly:\n%s", run.printed())
		}
		if first == "" {
			first = state
		}
		if state != first {
			t.Errorf("%s threads give %q, and one gives %q", threads, state, first)
		}
		for _, kind := range []string{"png", "wav"} {
			if !bytes.Equal(read(t, file(threads, kind)), read(t, file("1", kind))) {
				t.Errorf("the %s from %s threads differs from one thread's", kind, threads)
			}
		}
	}

	sound, err := audio.Load(file("1", "wav"))
	if err != nil || slices.Max(sound.Samples()) < 0.1 {
		t.Errorf("the sound is missing or silent (error: %v)", err)
	}
	picture, _, err := image.Decode(bytes.NewReader(read(t, file("1", "png"))))
	if err != nil || !shows(picture, teamColors[0]) || !shows(picture, gold) {
		t.Errorf("the picture lacks bots or the standings (error: %v)", err)
	}
}

func shows(picture image.Image, want color.Color) bool {
	r, g, b, _ := want.RGBA()
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if pr, pg, pb, _ := picture.At(x, y).RGBA(); pr == r && pg == g && pb == b {
				return true
			}
		}
	}
	return false
}

func TestAGameInAWindowReplaysExactly(t *testing.T) {
	playsInRealTime(t)
	display, journal := xvfb.Start(t, 1280, 720), filepath.Join(t.TempDir(), "game.journal")
	game := startCommand(t, withoutSound(t, display.Command(os.Args[0], "--console", "--bots", "20", "--record", journal)))
	display.Window("Framerail Arena")
	display.Until("the standings", func() bool { return shows(display.Screenshot(image.Rect(0, 0, 270, 120)), gold) })

	display.Do("keydown", "Right")
	game.awaitCrossing("player")
	display.Do("key", "space", "keyup", "Right", "key", "Tab", "key", "Escape")
	played := game.state()
	if said := strings.Count(game.printed(), "no sound device"); said != 1 {
		t.Errorf("it said %d times that there is no sound device", said)
	}

	if replayed := start(t, "--headless", "--replay", journal, "--threads", "1").state(); replayed != played {
		t.Errorf("the game gave %q, and its replay %q", played, replayed)
	}
}

func TestGIF(t *testing.T) {
	path := filepath.Join(t.TempDir(), "arena.gif")
	start(t, "--headless", "--frames", "4", "--gif", path).state()
	if animation, err := gif.DecodeAll(bytes.NewReader(read(t, path))); err != nil || len(animation.Image) < 2 {
		t.Errorf("it is not an animation (error: %v)", err)
	}
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	for args, want := range map[string]string{
		"--bots -1":                    "--bots is -1",
		"--crates 1000000":             "--crates is 1000000",
		"--png a.png":                  "need --headless",
		"--timeline":                   "needs --headless",
		"--inspector":                  "needs --live",
		"--serve :0 --join :0":         "choose one",
		"--serve :0 --tls-cert a.pem":  "need each other",
		"--name ada":                   "need --serve, --join",
		"--join :0 --replay a.journal": "uses no network",
		"--join :0 --check":            "uses no network",
		"fast":                         `"fast" is not a flag`,
	} {
		if p := start(t, strings.Fields(args)...); p.status() != 2 || !strings.Contains(p.printed(), want) {
			t.Errorf("%s: got status %d, and want 2 with %q", args, p.status(), want)
		}
	}
}
