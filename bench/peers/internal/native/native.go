// Package native compiles the C++ contestants on demand and runs them.
//
// The compiler is $CXX, or g++. It finds headers and libraries as usual, so
// CPLUS_INCLUDE_PATH and LIBRARY_PATH apply. Programs are cached by their
// source and flags.
package native

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

//go:embed src
var sources embed.FS

// program is src/<name>.cpp.
type program struct {
	header string // whose absence means that the peer is not installed
	flags  []string
}

var programs = map[string]program{
	"openmp":     {"omp.h", []string{"-fopenmp"}},
	"tbb":        {"tbb/flow_graph.h", []string{"-ltbb"}},
	"taskflow":   {"taskflow/taskflow.hpp", nil},
	"moodycamel": {"readerwriterqueue/readerwriterqueue.h", nil},
	"boost":      {"boost/lockfree/spsc_queue.hpp", nil},
}

// Settings tell a program what to run; src/harness.h lists them.
type Settings map[string]any

// Report is what a program measured.
type Report struct {
	Elapsed   time.Duration   // warm-up excluded
	CPU       time.Duration   // of all threads, during Elapsed
	Latencies []time.Duration // of each frame, if paced
	Sum       uint64          // of the events consumed
}

var errNotInstalled = errors.New("not installed")

// Run runs a program with the benchmark's timer stopped while it compiles. It
// skips the benchmark if the compiler or the library is not installed.
func Run(b *testing.B, name string, settings Settings) Report {
	b.Helper()
	b.StopTimer()
	path, err := build(name)
	if errors.Is(err, errNotInstalled) {
		b.Skip(err)
	} else if err != nil {
		b.Fatal(err)
	}
	b.StartTimer()
	command := exec.Command(path)
	for key, value := range settings {
		command.Args = append(command.Args, fmt.Sprintf("%s=%v", key, value))
	}
	command.Stderr = os.Stderr
	var report Report
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &report)
	}
	if err != nil {
		b.Fatalf("%v: %v", command, err)
	}
	return report
}

func build(name string) (string, error) {
	var source strings.Builder
	for _, file := range []string{"harness.h", name + ".cpp"} {
		text, err := sources.ReadFile("src/" + file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&source, "#line 1 %q\n%s", file, text)
	}
	compiler := cmp.Or(os.Getenv("CXX"), "g++")
	flags := append([]string{"-std=c++20", "-O3", "-DNDEBUG", "-march=native", "-pthread", "-xc++", "-"}, programs[name].flags...)
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "framerail-peers")
	key := sha256.Sum256(fmt.Append(nil, compiler, flags, os.Getenv("CPLUS_INCLUDE_PATH"), source.String()))
	path := filepath.Join(cache, fmt.Sprintf("%s-%x", name, key[:8]))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	header := programs[name].header
	if compile(compiler, "#include <"+header+">", "-std=c++20", "-M", "-xc++", "-") != nil {
		return "", fmt.Errorf("%s is %w: %s cannot find <%s> (install it, or set CPLUS_INCLUDE_PATH)", name, errNotInstalled, compiler, header)
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := compile(compiler, source.String(), append(flags, "-o", partial)...); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func compile(compiler, source string, flags ...string) error {
	command := exec.Command(compiler, flags...)
	command.Stdin = strings.NewReader(source)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return nil
}
