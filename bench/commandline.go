package bench

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/framerail/framerail/internal/cli"
)

// commandLine is a Program's flags. Package flag parses them, and pflag only lays out the help.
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
	flags.Init(prog.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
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
	switch err := c.all.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return true, c.help()
	case err != nil:
		return false, UsageError{c.explain(err)}
	case c.version:
		_, err := fmt.Fprintln(c.Stdout, c.Name, cli.Version())
		return true, err
	case c.shell != "":
		return true, c.complete()
	}
	for _, name := range c.Outputs {
		c.settings.outputs = append(c.settings.outputs, cli.File{Role: "--" + name, Path: c.all.Lookup(name).Value.String()})
	}
	if header := cli.JournalAt(c.settings.Replay); header != nil {
		if err := c.restore(header.Flags); err != nil {
			return false, err
		}
	}
	c.settings.Flags = c.save()
	return false, nil
}

// explain rewords package flag's errors, which have no types, and no way out.
func (c *commandLine) explain(err error) error {
	if name, found := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); found {
		var names []string
		for _, f := range c.list() {
			names = append(names, f.Name)
		}
		return cli.UnknownFlag(name, slices.Values(names))
	}
	if name, found := strings.CutPrefix(err.Error(), "flag needs an argument: -"); found {
		return fmt.Errorf("--%s needs a value", name)
	}
	parts := regexp.MustCompile(`(?s)^invalid (?:boolean )?value ("(?:[^"\\]|\\.)*") for (?:flag )?-(\S+): (.*)`).FindStringSubmatch(err.Error())
	if parts == nil || c.all.Lookup(parts[2]) == nil {
		return err
	}
	value, _ := strconv.Unquote(parts[1])
	return cli.BadValue(parts[2], kindOf(c.all.Lookup(parts[2])), value, parts[3])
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
