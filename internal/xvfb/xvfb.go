// Package xvfb tests windowed programs on a virtual X display of their own, with
// real key presses and screenshots. It needs Xvfb, xdotool and Mesa.
package xvfb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is long, since only a failure uses it up.
const patience = 60 * time.Second

// Display is a running X server, whose screen claims 60 Hz. It has no window manager.
type Display struct {
	t      testing.TB
	number string
	server *os.Process
	screen *os.File // the server's framebuffer, in XWD format
	pixels int64    // where they start in it
	size   image.Point
}

// Start starts a server that lasts as long as the test, or skips the test if the programs are missing.
func Start(t testing.TB, width, height int) *Display {
	t.Helper()
	for _, program := range []string{"Xvfb", "xdotool"} {
		if _, err := exec.LookPath(program); err != nil || runtime.GOOS != "linux" {
			t.Skipf("needs Linux and %s", program)
		}
	}
	d, dir := &Display{t: t, size: image.Pt(width, height)}, t.TempDir()
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", fmt.Sprintf("%dx%dx24", width, height),
		"-fbdir", dir, "-nolisten", "tcp", "-noreset", "-nocursor", "-r")
	var complaints bytes.Buffer
	server.Stderr = &complaints
	announcement, err := server.StdoutPipe()
	d.check(err)
	d.check(server.Start())
	stop := func() {
		_ = server.Process.Signal(os.Interrupt) // unlike Kill, this lets it remove its socket
		_ = server.Wait()
	}
	t.Cleanup(stop)
	line, err := bufio.NewReader(announcement).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("Xvfb did not start: %s", &complaints)
	}
	d.number, d.server = strings.TrimSpace(line), server.Process
	d.connect().setRefreshRate(60)

	d.screen, err = os.Open(filepath.Join(dir, "Xvfb_screen0"))
	d.check(err)
	t.Cleanup(func() { d.screen.Close() })
	var header [20]uint32
	d.check(binary.Read(d.screen, binary.BigEndian, &header))
	const headerSize, colorCount, colorSize = 0, 19, 12
	d.pixels = int64(header[headerSize] + header[colorCount]*colorSize)
	return d
}

func (d *Display) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Command is exec.Command for a program that is to use this display.
func (d *Display) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "DISPLAY=:"+d.number, "WAYLAND_DISPLAY=", "LIBGL_ALWAYS_SOFTWARE=1")
	return cmd
}

// Do runs xdotool, as in Do("key", "space"), Do("keydown", "Left") or Do("mousemove", "10", "20", "click", "1").
func (d *Display) Do(args ...string) {
	d.t.Helper()
	if out, err := d.Command("xdotool", args...).CombinedOutput(); err != nil {
		d.t.Fatalf("xdotool %v: %v: %s", args, err, out)
	}
}

// Script returns a writer for lines of xdotool commands. Unlike Do, a line starts no process, so it can be timed.
func (d *Display) Script() io.Writer {
	cmd := d.Command("xdotool", "-")
	lines, err := cmd.StdinPipe()
	d.check(err)
	d.check(cmd.Start())
	d.t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	return lines
}

// Until waits for a condition, and fails the test if it never holds.
func (d *Display) Until(what string, holds func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Window waits for a window whose title matches a regular expression. It moves
// it to the top left of the screen, gives it the keyboard, and returns its ID.
func (d *Display) Window(title string) string {
	d.t.Helper()
	var id string
	d.Until("a window named "+title, func() bool {
		out, err := d.Command("xdotool", "search", "--onlyvisible", "--name", title).Output()
		id, _, _ = strings.Cut(string(out), "\n")
		return err == nil
	})
	d.Do("windowmove", id, "0", "0", "windowfocus", "--sync", id)
	return id
}

// Screenshot returns a part of the screen, with its origin at zero.
func (d *Display) Screenshot(part image.Rectangle) *image.RGBA {
	d.t.Helper()
	img := image.NewRGBA(image.Rectangle{Max: part.Size()})
	for y := range part.Dy() {
		row := img.Pix[y*img.Stride:][:img.Stride]
		_, err := d.screen.ReadAt(row, d.pixels+4*int64((part.Min.Y+y)*d.size.X+part.Min.X))
		d.check(err)
		for x := 0; x < len(row); x += 4 {
			row[x], row[x+2], row[x+3] = row[x+2], row[x], 0xff
		}
	}
	return img
}

// Close asks a window to close, as a window manager does when its button is clicked.
func (d *Display) Close(window string) {
	d.t.Helper()
	id, err := strconv.ParseUint(window, 10, 32)
	d.check(err)
	d.connect().requestClose(uint32(id))
}

// Freeze suspends the server while during runs, which stalls every window.
func (d *Display) Freeze(during func()) {
	d.t.Helper()
	signal := func(name string) {
		d.check(exec.Command("sh", "-c", `kill -s "$0" "$1"`, name, strconv.Itoa(d.server.Pid)).Run())
	}
	signal("STOP")
	defer signal("CONT")
	during()
}
