package device_test

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/audio/device"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const (
	rate      = 48000
	childEnv  = "DEVICE_TEST_CHILD"
	serverEnv = "DEVICE_TEST_SERVER"

	nullSink = "module-null-sink sink_name=null format=float32le rate=48000 channels=2 norewinds=1"
	pipeSink = "module-pipe-sink file=sound format=s16le rate=48000 channels=1"
)

// inChild reports whether this is the test's own process, and otherwise runs that: oto opens the device once in a
// process. The child can reach only the server started for it: its socket is in a folder of its own, and ALSA is
// given an empty configuration.
func inChild(t *testing.T, sink string) bool {
	if os.Getenv(childEnv) == t.Name() {
		return true
	}
	for _, program := range []string{"pulseaudio", "parec"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program, "is not installed")
		}
	}
	t.Parallel()
	dir := t.TempDir()
	socket := filepath.Join(dir, "socket")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=60s")
	child.Env = []string{
		childEnv + "=" + t.Name(), "PATH=" + os.Getenv("PATH"), "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "GOCOVERDIR=" + dir,
		"PULSE_SERVER=unix:" + socket, "ALSA_CONFIG_PATH=" + os.DevNull,
		"DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
	}
	child.Env = append(child.Env, serverEnv+"="+strconv.Itoa(startServer(t, socket, sink, child.Env)))
	out, err := child.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	return false
}

// start runs a program until the returned function is called, or the test ends.
func start(t *testing.T, command *exec.Cmd) (stop func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, command.Start())
	stop = func() {
		_ = command.Process.Kill() // it may have ended already
		_ = command.Wait()         // being killed is its error
	}
	t.Cleanup(stop)
	return stop
}

// startServer starts PulseAudio with nothing but a sink, and returns its process ID.
func startServer(t *testing.T, socket, sink string, env []string) int {
	server := exec.Command("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no",
		"--disable-shm", "--realtime=no", "--high-priority=no",
		"-L", sink,
		"-L", "module-native-protocol-unix auth-anonymous=1 socket="+socket)
	server.Env = env
	start(t, server)
	await(t, "the server", func() bool { return answers(socket) })
	return server.Process.Pid
}

// signalServer is for the child.
func signalServer(t *testing.T, signal syscall.Signal) {
	pid, err := strconv.Atoi(os.Getenv(serverEnv))
	check(t, err)
	check(t, syscall.Kill(pid, signal))
}

func stopServer(t *testing.T) {
	signalServer(t, syscall.SIGKILL)
	await(t, "the server to end", func() bool { return !answers(strings.TrimPrefix(os.Getenv("PULSE_SERVER"), "unix:")) })
}

// The PulseAudio client records a lost connection without a lock, and the race detector would report that.
func canLoseServer() bool { return !alloctest.Race() }

// pipePath is what a pipeSink plays into.
func pipePath() string { return filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "pulse", "sound") }

// clog fills the pipe, so that the sink takes no sound until it is read.
func clog(t *testing.T) {
	pipe, err := syscall.Open(pipePath(), syscall.O_WRONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	for err == nil {
		_, err = syscall.Write(pipe, make([]byte, 4096))
	}
	if check(t, syscall.Close(pipe)); !errors.Is(err, syscall.EAGAIN) {
		t.Fatal(err)
	}
}

func openPipe(t *testing.T) *os.File {
	pipe, err := os.Open(pipePath())
	check(t, err)
	t.Cleanup(func() { pipe.Close() })
	return pipe
}

func answers(socket string) bool {
	conn, err := net.Dial("unix", socket)
	return err == nil && conn.Close() == nil
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMixer(t *testing.T, rate int) *audio.Mixer {
	clip, err := audio.NewClip(rate, 1, []float32{0.5})
	check(t, err)
	var bank audio.Bank
	bank.Add(clip)
	mixer, err := audio.NewMixer(audio.Config{Bank: &bank, Rate: rate})
	check(t, err)
	return mixer
}

// sawLength is the period of a sawtooth in which each sample tells its own place.
const sawLength = 1 << 12

// listen reads the given number of frames from the first sound on, and counts where the sawtooth is broken.
func listen(recording io.Reader, frames int) (breaks int, err error) {
	var frame [8]byte
	for last := 0; frames > 0; {
		if _, err := io.ReadFull(recording, frame[:]); err != nil {
			return breaks, err
		}
		place := int(math.Float32frombits(binary.LittleEndian.Uint32(frame[:])) * 2 * sawLength)
		if last != 0 && place != last%sawLength+1 {
			breaks++
		}
		if last = place; last != 0 || breaks > 0 {
			frames--
		}
	}
	return breaks, nil
}

// playThroughStall loops a sawtooth in a pipeline that stalls for 100 ms at a time, until half a second is recorded.
func playThroughStall(t *testing.T) (breaks int, underruns uint64) {
	recorder := exec.Command("parec", "-d", "null.monitor", "--format=float32le", "--rate=48000", "--channels=2", "--latency-msec=50")
	pipe, err := recorder.StdoutPipe()
	check(t, err)
	defer start(t, recorder)()
	recording := bufio.NewReader(pipe)
	for quiet := 0; quiet < 2400; quiet++ { // the recorder is running, and any earlier attempt has drained
		var frame [8]byte
		_, err := io.ReadFull(recording, frame[:])
		if check(t, err); frame != [8]byte{} {
			quiet = 0
		}
	}

	saw := make([]float32, 2*sawLength)
	for i := range saw {
		saw[i] = float32(i/2+1) / (2 * sawLength)
	}
	clip, err := audio.NewClip(rate, 2, saw)
	check(t, err)
	var bank audio.Bank
	sound, speaker := bank.Add(clip), &device.Output{}
	p := pipeline.New(pipeline.Config{Threads: 1})
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		plays := stage.Write[audio.Play](s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				plays.Emit(audio.Play{Sound: sound, Loop: true})
			} else if f.Number%12 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			return nil
		}
	}))
	p.Add("audio", audio.NewStage(audio.Config{Bank: &bank}, speaker), stage.After("game"))
	heard := make(chan error)
	go func() {
		var err error
		breaks, err = listen(recording, rate/2)
		p.Stop()
		heard <- err
	}()
	check(t, p.Run(t.Context()))
	check(t, <-heard)
	return breaks, speaker.Underruns()
}

func TestStallCausesNoGap(t *testing.T) {
	if !inChild(t, nullSink) {
		return
	}
	// A loaded machine can starve the server or the recorder. A gap caused by the stalls would be in every attempt.
	await(t, "a recording with no gap", func() bool {
		breaks, underruns := playThroughStall(t)
		t.Logf("%d breaks, %d underruns", breaks, underruns)
		return breaks == 0 && underruns == 0
	})
}

func TestUnderrunsAreCountedAndALostDeviceIsReported(t *testing.T) {
	if !inChild(t, nullSink) {
		return
	}
	mixer := newMixer(t, rate)
	var speaker, other device.Output
	check(t, speaker.Start(mixer))
	check(t, mixer.DoAt(200*time.Millisecond, audio.Play{Sound: 1}))
	await(t, "the device to play", func() bool { return mixer.Stats().Started > 0 })

	before := speaker.Underruns()
	check(t, exec.Command("sh", "-c", "kill -STOP $PPID; sleep 0.2; kill -CONT $PPID").Run())
	await(t, "an underrun", func() bool { return speaker.Underruns() > before })

	for want, err := range map[string]error{
		"already playing":       speaker.Start(mixer),
		"already open at 48000": other.Start(newMixer(t, 44100)),
		"from 5ms to 1s":        (&device.Output{Buffer: 30}).Start(mixer),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	if canLoseServer() {
		stopServer(t)
		await(t, "the loss to be reported", func() bool { return speaker.Advance(time.Second) != nil })
		t.Log(speaker.Advance(time.Second))
	}
	check(t, errors.Join(speaker.Close(), other.Close()))
}

func TestADeviceThatTakesMoreAtOnceThanItWasAskedToPlaysWithNoGap(t *testing.T) {
	const gulp = 4096 // bytes, or 43 ms
	if !inChild(t, pipeSink) {
		return
	}
	pipe := openPipe(t)
	var unbroken atomic.Int32
	go func() {
		for samples := make([]int16, gulp/2); binary.Read(pipe, binary.LittleEndian, samples) == nil; {
			if unbroken.Inc(); slices.Contains(samples, 0) {
				unbroken.Store(0)
			}
			time.Sleep(30 * time.Millisecond) // as a device takes time to play it
		}
	}()
	var speaker device.Output
	mixer := newMixer(t, rate)
	check(t, errors.Join(speaker.Start(mixer), mixer.Do(audio.Play{Sound: 1, Loop: true})))
	await(t, "a stretch with no gap", func() bool { return unbroken.Load() >= 5 })
	check(t, speaker.Close())
}

func TestNoDeviceIsAClearError(t *testing.T) {
	if !inChild(t, nullSink) {
		return
	}
	stopServer(t)
	p := pipeline.New(pipeline.Config{})
	p.Add("audio", audio.NewStage(audio.Config{Bank: new(audio.Bank)}, &device.Output{}))
	err := p.Run(t.Context())
	if t.Log(err); err == nil || !strings.Contains(err.Error(), "no sound device") || !strings.Contains(err.Error(), "audio.WAVFile") {
		t.Error("the error gives no cause or no way out")
	}
}

func TestAStuckDeviceIsAnErrorUntilItPlays(t *testing.T) {
	if !inChild(t, pipeSink) {
		return
	}
	clog(t)
	if *device.Patience != 10*time.Second {
		t.Errorf("Start waits for %v", *device.Patience)
	}
	*device.Patience = 200 * time.Millisecond
	var speaker device.Output
	mixer := newMixer(t, rate)
	if err := speaker.Start(mixer); err == nil || !strings.Contains(err.Error(), "it took no sound in 200ms") {
		t.Fatalf("got %v", err)
	}
	pipe := openPipe(t)
	await(t, "the device to open", func() bool {
		_, err := pipe.Read(make([]byte, 1<<16))
		check(t, err)
		return speaker.Start(mixer) == nil
	})
	check(t, speaker.Close())
}

func TestOptionalRunsWithNoDevice(t *testing.T) {
	if !inChild(t, nullSink) {
		return
	}
	stopServer(t)
	var said strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&said, nil)))
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 10})
	p.Add("audio", audio.NewStage(audio.Config{Bank: new(audio.Bank)}, device.Optional(&device.Output{})))
	check(t, p.Run(t.Context()))
	if strings.Count(said.String(), "no sound device") != 1 {
		t.Errorf("it should say so once, and said %q", said.String())
	}
}

// A frozen server stands for any device that stops taking sound, as a Bluetooth headset does when it goes out of range.
func TestAStalledDeviceHoldsNothingUpAndComesBack(t *testing.T) {
	if !inChild(t, pipeSink) {
		return
	}
	var said strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&said, nil)))
	pipe := openPipe(t)
	var heard atomic.Bool
	go func() {
		for samples := make([]int16, 512); binary.Read(pipe, binary.LittleEndian, samples) == nil; time.Sleep(10 * time.Millisecond) {
			heard.Store(slices.Max(samples) > 0)
		}
	}()
	clip, err := audio.NewClip(rate, 1, []float32{0.5})
	check(t, err)
	var bank audio.Bank
	hum := bank.Add(clip)
	var commands []audio.Play
	p := pipeline.New(pipeline.Config{Threads: 1})
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		plays, moves := stage.Write[audio.Play](s), stage.Write[audio.Move](s)
		return func(*stage.Frame) error {
			for range 3000 { // enough to fill the queue in three frames
				moves.Emit(audio.Move{Voice: 9})
			}
			for _, play := range commands {
				plays.Emit(play)
			}
			commands = nil
			return nil
		}
	}))
	sound := audio.NewStage(audio.Config{Bank: &bank}, device.Optional(&device.Output{}))
	p.Add("audio", sound, stage.After("game"))
	until := func(what string, done func() bool) {
		await(t, what, func() bool {
			check(t, p.Step())
			return done()
		})
	}
	check(t, p.Step())
	said.Reset()

	signalServer(t, syscall.SIGSTOP)
	commands = []audio.Play{{Sound: hum, Loop: true}}
	until("a warning", func() bool { return strings.Contains(said.String(), "taken no sound") })
	if stats := sound.Stats(); stats.Playing != 1 {
		t.Errorf("during the stall, %+v", stats)
	}
	signalServer(t, syscall.SIGCONT)
	until("the loop that began in the stall", func() bool { return heard.Load() && strings.Contains(said.String(), "is back") })
	check(t, p.Close())
}

func TestADeviceThatStaysStalledIsAnError(t *testing.T) {
	if !inChild(t, nullSink) {
		return
	}
	var speaker device.Output
	check(t, speaker.Start(newMixer(t, rate)))
	*device.Patience = 200 * time.Millisecond
	signalServer(t, syscall.SIGSTOP)
	await(t, "an error", func() bool {
		err := speaker.Advance(time.Second)
		return err != nil && strings.Contains(err.Error(), "taken no sound for 200ms")
	})
	check(t, speaker.Close())
}

func TestOptionalFindsAServerThatStartsAgain(t *testing.T) {
	if !canLoseServer() || !inChild(t, nullSink) {
		return
	}
	var said strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&said, nil)))
	mixer, speaker, began := newMixer(t, rate), device.Optional(&device.Output{}), time.Now()
	check(t, errors.Join(speaker.Start(mixer), mixer.Do(audio.Play{Sound: 1, Loop: true})))
	until := func(words string) {
		await(t, words, func() bool {
			check(t, speaker.Advance(time.Since(began)))
			return strings.Contains(said.String(), words)
		})
	}
	for range 2 {
		stopServer(t)
		until("playing without sound")
		said.Reset()
		socket := strings.TrimPrefix(os.Getenv("PULSE_SERVER"), "unix:")
		check(t, os.Remove(socket))
		t.Setenv(serverEnv, strconv.Itoa(startServer(t, socket, nullSink, os.Environ())))
		until("is back")
	}
	recorder := exec.Command("parec", "-d", "null.monitor", "--format=s16le", "--latency-msec=50")
	recording, err := recorder.StdoutPipe()
	check(t, err)
	start(t, recorder)
	await(t, "the loop", func() bool {
		samples := make([]int16, 2048)
		check(t, binary.Read(recording, binary.LittleEndian, samples))
		return slices.Max(samples) > 0
	})
	check(t, speaker.Close())
}
