// Compare runs the benchmarks of bench/peers in rounds, so that every contestant
// meets the same conditions, and prints their medians and ratios to Framerail.
//
//	go run -C bench/peers ./compare
//	go run -C bench/peers ./compare -rounds 3 -time 200ms Graph Queue/batched 'Paced/1000Hz/framerail|openmp'
//
// An argument chooses benchmarks. Each part between slashes is a regular
// expression that must match a whole part of the name, in any case; an empty
// part matches all.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/framerail/framerail/bench/peers/internal/results"
	"github.com/framerail/framerail/bench/peers/internal/work"
)

const peersPackage = "github.com/framerail/framerail/bench/peers"

type options struct {
	rounds  int
	each    time.Duration
	binary  string
	folder  string
	verbose bool
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 5, "how many times to run each contestant")
	flag.DurationVar(&o.each, "time", 500*time.Millisecond, "how long to run a contestant in each round")
	flag.StringVar(&o.binary, "binary", "", "a `file` made by go test -c, to use instead of building one")
	flag.StringVar(&o.folder, "package", "", "a `folder` below bench/peers to take the benchmarks from, such as remote")
	flag.BoolVar(&o.verbose, "v", false, "print each result as it comes")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: compare [flags] [workload[/case[/contestant]] ...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := compare(ctx, o, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, o options, choices []string) error {
	if o.rounds < 1 || o.each <= 0 {
		return errors.New("-rounds and -time must be positive")
	}
	pattern, err := benchPattern(choices)
	if err != nil {
		return err
	}
	if o.binary == "" {
		folder, err := os.MkdirTemp("", "peers")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		o.binary = filepath.Join(folder, "peers.test.exe")
		if output, err := exec.CommandContext(ctx, "go", "test", "-c", "-o", o.binary, path.Join(peersPackage, o.folder)).CombinedOutput(); err != nil {
			return fmt.Errorf("building the benchmarks (run this in bench/peers): %w\n%s", err, output)
		}
	}
	var all scores
	for round := 1; round <= o.rounds && err == nil; round++ {
		err = runRound(ctx, o, pattern, round, &all)
	}
	if len(all.workloads) > 0 {
		fmt.Printf("%s %s/%s, %d CPUs. Medians; (n×) is the figure divided by framerail's.\n",
			runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		all.print(os.Stdout)
	} else if err == nil {
		err = fmt.Errorf("no benchmark ran for %q (go test -list Benchmark names the workloads)", choices)
	}
	return err
}

// benchPattern turns the arguments into a value for -test.bench.
func benchPattern(choices []string) (string, error) {
	if len(choices) == 0 {
		return ".", nil
	}
	var alternatives []string
	for _, choice := range choices {
		if strings.HasPrefix(choice, "-") {
			return "", fmt.Errorf("the flag %s must come before the workloads", choice)
		}
		parts := strings.Split(strings.TrimPrefix(choice, "Benchmark"), "/")
		for i, part := range parts {
			if _, err := regexp.Compile(part); err != nil {
				return "", fmt.Errorf("in %q: %w", choice, err)
			}
			if part != "" {
				parts[i] = "^(?i:(Benchmark)?(" + part + "))$"
			}
		}
		alternatives = append(alternatives, strings.Join(parts, "/"))
	}
	return strings.Join(alternatives, "|"), nil
}

func runRound(ctx context.Context, o options, pattern string, round int, all *scores) error {
	command := exec.CommandContext(ctx, o.binary, "-test.run=^$", "-test.v", "-test.bench="+pattern, "-test.benchtime="+o.each.String())
	command.Env, command.Stderr = work.Environ(), os.Stderr
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	progress := func(string) {}
	if !o.verbose && term.IsTerminal(int(os.Stderr.Fd())) {
		progress = func(text string) { fmt.Fprint(os.Stderr, "\r\x1b[K", text) }
	}
	defer progress("")
	var messages []string // since the last benchmark began
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		line := lines.Text()
		result, isResult := results.Parse(line)
		switch {
		case isResult:
			result.Name = strings.TrimSuffix(result.Name, fmt.Sprint("-", runtime.GOMAXPROCS(0)))
			all.add(result)
			if o.verbose {
				fmt.Fprintln(os.Stderr, line)
			}
		case strings.HasPrefix(line, "Benchmark"):
			messages = nil
			progress(fmt.Sprintf("round %d of %d: %s", round, o.rounds, line))
		case strings.Contains(line, "--- FAIL"), strings.Contains(line, "--- SKIP") && round == 1:
			progress("")
			fmt.Fprintln(os.Stderr, strings.Join(append([]string{line}, messages...), "\n"))
			messages = nil
		default:
			messages = append(messages, line)
		}
	}
	output.Close()
	if err := errors.Join(lines.Err(), command.Wait()); err != nil {
		return fmt.Errorf("round %d: %w", round, err)
	}
	return nil
}
