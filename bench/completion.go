package bench

import (
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// completion is what a shell offers for one flag.
type completion struct {
	name, usage string
	takesValue  bool
	files       bool // the value is text, which may be a path
	choices     string
}

// complete prints a script that offers the flags' names and values.
func (c *commandLine) complete() error {
	write := map[string]func(string, []completion) string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[c.shell]
	if write == nil {
		return Usagef("--completion is %q, but must be bash, zsh or fish", c.shell)
	}
	choices := map[string]string{"pin": "auto always never", "profile": strings.Join(profileNames(), " "), "completion": "bash zsh fish"}
	var flags []completion
	for _, f := range c.list() {
		_, usage := flag.UnquoteUsage(f)
		isSwitch, _ := f.Value.(interface{ IsBoolFlag() bool })
		next := completion{name: f.Name, usage: strings.Join(strings.Fields(usage), " "), takesValue: isSwitch == nil || !isSwitch.IsBoolFlag()}
		if !slices.Contains(c.own, f) {
			next.choices = choices[f.Name]
		}
		next.files = next.takesValue && next.choices == "" && !isScalar(f)
		flags = append(flags, next)
	}
	_, err := io.WriteString(c.Stdout, write(c.Name, flags))
	return err
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func shellFunction(program string) string {
	return "_complete_" + regexp.MustCompile(`\W`).ReplaceAllString(program, "_")
}

func bashScript(program string, flags []completion) string {
	var names []string
	var cases strings.Builder
	for _, f := range flags {
		names = append(names, "--"+f.name)
		if f.files {
			fmt.Fprintf(&cases, "\t%s) return ;;\n", shellQuote("--"+f.name))
		} else if f.takesValue {
			fmt.Fprintf(&cases, "\t%s) words=%s; compopt +o default 2>/dev/null ;;\n", shellQuote("--"+f.name), shellQuote(f.choices))
		}
	}
	// Bash splits --flag=value into three words, and offers files when the function offers nothing.
	return fmt.Sprintf(`%[1]s() {
	local flag=$3 words
	[[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD-2]}
	case $flag in
%[2]s	*) [[ $2 == -* ]] && words=%[3]s ;;
	esac
	COMPREPLY=($(compgen -W "$words" -- "$2"))
}
complete -o default -F %[1]s %[4]s
`, shellFunction(program), &cases, shellQuote(strings.Join(names, " ")), shellQuote(program))
}

func zshScript(program string, flags []completion) string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`)
	var specs strings.Builder
	for _, f := range flags {
		name, usage := "--"+escape.Replace(f.name), "["+escape.Replace(f.usage)+"]"
		spec := name + usage
		switch {
		case f.files:
			spec = name + "=" + usage + ":file:_files"
		case f.takesValue:
			spec = name + "=" + usage + ":value:(" + f.choices + ")"
		}
		fmt.Fprintf(&specs, "\t\t%s \\\n", shellQuote(spec))
	}
	return fmt.Sprintf(`(( $+functions[compdef] )) || { autoload -U compinit && compinit }
%[1]s() {
	_arguments \
%[2]s		'*:file:_files'
}
compdef %[1]s %[3]s
`, shellFunction(program), &specs, shellQuote(program))
}

func fishScript(program string, flags []completion) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var script strings.Builder
	for _, f := range flags {
		fmt.Fprintf(&script, "complete -c '%s' -l '%s' -d '%s'", escape(program), escape(f.name), escape(f.usage))
		if f.files {
			script.WriteString(" -r")
		} else if f.takesValue {
			fmt.Fprintf(&script, " -x -a '%s'", f.choices)
		}
		script.WriteString("\n")
	}
	return script.String()
}
