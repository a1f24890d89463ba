package bench

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/framerail/framerail/internal/cli"
)

// commandLine is a Program's flags. They are defined with package flag, and parsed by pflag, whose errors have types.
type commandLine struct {
	*Program
	settings *Settings
	all      *flag.FlagSet
	own      []*flag.Flag // the program's

	version bool
	shell   string
}

func newCommandLine(prog *Program, flags *flag.FlagSet, settings *Settings) *commandLine {
	c := &commandLine{Program: prog, settings: settings, all: flags}
	c.own = c.list()
	settings.AddFlags(flags)
	if flags.Lookup("version") == nil {
		flags.BoolVar(&c.version, "version", false, "print the program's version")
	}
	if flags.Lookup("completion") == nil {
		flags.StringVar(&c.shell, "completion", "", "print a script that completes these flags in a `shell`: bash, zsh or fish")
	}
	return c
}

func (c *commandLine) list() (flags []*flag.Flag) {
	c.all.VisitAll(func(f *flag.Flag) { flags = append(flags, f) })
	return flags
}

// parse fills in the settings, or answers a question such as --help.
func (c *commandLine) parse(args []string) (answered bool, err error) {
	for _, name := range slices.Concat(c.Recorded, c.Outputs) {
		if !slices.Contains(c.own, c.all.Lookup(name)) {
			return false, fmt.Errorf("bench: Program.Recorded or Outputs names %q, which is not one of the program's own flags", name)
		}
	}
	switch err := c.read(args); {
	case errors.Is(err, pflag.ErrHelp):
		return true, c.help()
	case err != nil:
		return false, UsageError{err}
	case c.version:
		_, err := fmt.Fprintln(c.Stdout, c.Name, cli.Version())
		return true, err
	case c.shell != "":
		return true, c.complete()
	}
	for _, f := range c.own {
		if c.settings.Check && isNetwork(f) && f.Value.String() != f.DefValue {
			return false, Usagef("--check uses no network, so leave out --%s; to check a match, record it and add --replay", f.Name)
		}
	}
	for _, name := range c.Outputs {
		c.settings.outputs = append(c.settings.outputs, cli.File{Role: "--" + name, Path: c.all.Lookup(name).Value.String()})
	}
	if header := cli.JournalAt(c.journal()); header != nil {
		if err := c.restore(header.Flags); err != nil {
			return false, err
		}
	}
	c.settings.Flags = c.save()
	return false, nil
}

// read sets the flags that args give. It leaves the FlagSet as its own Parse would have.
func (c *commandLine) read(args []string) error {
	parser := pflag.NewFlagSet("", pflag.ContinueOnError)
	parser.SetInterspersed(false)
	parser.SetOutput(io.Discard)
	parser.AddGoFlagSet(c.all)

	// For package flag, -name is --name. pflag would take it for several one-letter flags.
	args = slices.Clone(args)
	for i := 0; i < len(args) && len(args[i]) > 1 && args[i][0] == '-' && args[i] != "--"; i++ {
		name := strings.TrimPrefix(args[i][1:], "-")
		args[i] = "--" + name
		if f := parser.Lookup(name); f != nil && f.NoOptDefVal == "" {
			i++ // its value
		} else if f == nil && name == "h" {
			args[i] = "--help"
		}
	}
	err := parser.ParseAll(args, func(f *pflag.Flag, value string) error {
		if err := c.all.Set(f.Name, value); err != nil {
			return cli.BadValue(f, value, err)
		}
		return nil
	})
	if err != nil {
		return cli.ExplainFlag(parser, err)
	}
	return c.all.Parse(append([]string{"--"}, parser.Args()...))
}

// kindOf returns the name of a flag's type, such as "int" or "duration".
func kindOf(f *flag.Flag) string { return pflag.PFlagFromGoFlag(f).Value.Type() }

func (c *commandLine) help() error {
	own, shared := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, f := range c.list() {
		if slices.Contains(c.own, f) {
			own.AddGoFlag(f)
		} else {
			shared.AddGoFlag(f)
		}
	}
	var text string
	if c.About != "" {
		text = c.About + "\n\n"
	}
	text += "Usage:\n  " + c.Name + " [flags]\n\n"
	if own.HasFlags() {
		text += "Flags:\n" + own.FlagUsages() + "\n"
	}
	_, err := io.WriteString(c.Stdout, text+"Flags to run, record and measure the pipeline:\n"+shared.FlagUsages())
	return err
}
