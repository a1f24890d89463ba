package bench

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// Main is the whole of a program's main function: it reads the command line,
// builds the pipeline, runs it and exits. See [Program] for more control.
func Main(config pipeline.Config, build func(*pipeline.Pipeline) error) {
	Program{Config: config, Build: build}.Main()
}

// Program is a pipeline with a command line. Only Build is required.
type Program struct {
	Name   string          // "" is the executable's
	About  string          // what --help starts with
	Config pipeline.Config // flags override it

	// Flags holds the program's own flags, and Main adds its own. nil is
	// flag.CommandLine, so flag.Int and its like just work. Do not parse it.
	Flags *flag.FlagSet

	// Recorded names those of its own flags that shape the run. --record saves them, and
	// --replay sets any that the command line leaves out. nil is every number and switch.
	// Text may be a secret, a file or an address, so it is saved only if it is named here;
	// with nil, a replay just says when it differs.
	Recorded []string

	// Outputs names those of its own flags that give a file to write. Before the run
	// each is checked to be writable, and to be no other flag's file.
	Outputs []string

	// Prepare, if set, is called once the flags are parsed, and may change the settings.
	// Without it, arguments other than flags are refused.
	Prepare func(*Settings) error

	// Build adds inboxes and stages. --check and the debugger call it several times, so it must
	// make new state each time. p.Replaying is already set.
	Build func(p *pipeline.Pipeline) error

	// Run, if set, stands in for p.Run(ctx), on the goroutine that called Main. A
	// program with a window runs its main-thread loop here. p must have stopped when
	// it returns. --check and the debugger do not call it.
	Run func(ctx context.Context, p *pipeline.Pipeline) error

	// Live, if set, is called after Build under --live, to add to the page.
	Live func(*live.Page)

	// Report, if set, is given the measurement before it is written.
	Report func(context.Context, *report.Run) error

	Stdout, Stderr io.Writer // nil is the process's
}

// Main parses the command line, calls Execute and exits: with status 0 after a
// clean run, 1 after a failure, and 2 for a wrong command line. Ctrl-C, SIGTERM and a
// closed terminal end the run cleanly; see [Interrupted].
func (prog Program) Main() {
	ctx, stop := Interrupted(context.Background())
	status := prog.Parse(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

// Parse is Main for the given arguments, and returns the exit status.
func (prog Program) Parse(ctx context.Context, args []string) (status int) {
	prog.fillIn()
	settings := Settings{Config: prog.Config, Hash: true}
	flags := cmp.Or(prog.Flags, flag.CommandLine)
	answered, err := newCommandLine(&prog, flags, &settings).parse(args)
	if answered || err != nil {
		return ExitStatus(prog.Stderr, prog.Name, err)
	}
	if prog.Prepare != nil {
		err = prog.Prepare(&settings)
	} else if flags.NArg() > 0 {
		err = Usagef("%q is not a flag, and the program takes nothing else", flags.Arg(0))
	}
	if settings.Config.Logger == nil {
		settings.Config.Logger = slog.New(withoutFatalStacks{slog.Default().Handler()})
	}
	if err == nil {
		err = prog.Execute(ctx, settings)
	}
	return ExitStatus(prog.Stderr, prog.Name, err)
}

// ExitStatus prints err, if there is one, as the named program's, and returns the
// status to exit with.
func ExitStatus(stderr io.Writer, name string, err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "%s: %v\n", name, err)
	if errors.As(err, new(UsageError)) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", name)
		return 2
	}
	for _, stack := range slices.Compact(stacksIn(err)) { // stages that hang together share one
		fmt.Fprintf(stderr, "\n%s", stack)
	}
	return 1
}

func (prog *Program) fillIn() {
	prog.Name = cmp.Or(prog.Name, programName())
	prog.Stdout = cmp.Or[io.Writer](prog.Stdout, os.Stdout)
	prog.Stderr = cmp.Or[io.Writer](prog.Stderr, os.Stderr)
}

// Execute runs the program with the given settings, for a caller that has its own
// command line. It uses settings.Config in place of the Program's, and does not call Prepare.
func (prog Program) Execute(ctx context.Context, settings Settings) (err error) {
	prog.fillIn()
	if prog.Build == nil {
		return errors.New("bench: the Program has no Build")
	}
	if err := settings.Validate(); err != nil {
		return err
	}
	settings.Options.Name = cmp.Or(settings.Options.Name, prog.Name)
	s := &session{Settings: settings, prog: prog}
	if err := s.checkFiles(); err != nil {
		return err
	}
	if s.Check {
		return s.check(ctx)
	}
	if s.Debugging() && !inBrowser {
		return s.debug(ctx)
	}
	return s.run(ctx)
}
