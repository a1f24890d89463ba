//go:build unix

package peers

import (
	"encoding/binary"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/internal/cpu"
)

// schedHelperRole turns the test binary into a helper process.
const schedHelperRole = "PEERS_HELPER"

// schedStartHelper runs a helper until the benchmark ends. The role is "busy", "bursts",
// or "udp" and a port on the loopback interface.
func schedStartHelper(b *testing.B, role string) {
	command := exec.Command(os.Args[0])
	command.Env, command.Stderr = append(os.Environ(), schedHelperRole+"="+role), os.Stderr
	lifeline, err := command.StdinPipe()
	if err != nil {
		b.Fatal(err)
	}
	started, err := command.StdoutPipe()
	if err != nil {
		b.Fatal(err)
	}
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		lifeline.Close()
		schedCheck(b, command.Wait())
	})
	_, _ = io.Copy(io.Discard, started)
}

func init() {
	role, port, _ := strings.Cut(os.Getenv(schedHelperRole), " ")
	switch role {
	case "busy":
		go func() {
			for job := work.Lasting(time.Millisecond); ; {
				job.Do()
			}
		}()
	case "bursts":
		go schedWorkInBursts()
	case "udp":
		go schedSendTimes(port)
	default:
		return
	}
	os.Stdout.Close()
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent, however that ends
	os.Exit(0)
}

// schedWorkInBursts takes a CPU at random for 4 ms at a time, 7% of the time.
func schedWorkInBursts() {
	thread, cpus := cpu.Claim(), cpu.Survey().Allowed
	for {
		thread.Pin(cpus[rand.IntN(len(cpus))])
		time.Sleep(30*time.Millisecond + rand.N(54*time.Millisecond))
		for job, start := work.Lasting(10*time.Microsecond), time.Now(); time.Since(start) < 4*time.Millisecond; {
			job.Do()
		}
	}
}

// schedSendTimes sends the time of day, about every millisecond.
func schedSendTimes(port string) {
	connection, err := net.Dial("udp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		log.Fatal(err)
	}
	for packet := make([]byte, 8); ; time.Sleep(time.Millisecond) {
		binary.LittleEndian.PutUint64(packet, uint64(time.Now().UnixNano()))
		_, _ = connection.Write(packet) // the reader may have finished
	}
}
