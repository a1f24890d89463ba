//go:build unix

package bench_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestCompletionInRealShells(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("some.journal", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	// With no terminal, bash's function is called as bash would call it, and zsh's shows what it declares.
	const bash = `ask() { COMP_WORDS=(counter "$@") COMP_CWORD=$# COMPREPLY=(); _complete_counter counter "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "[${COMPREPLY[*]}]"; }
		ask --ste; ask --pin a; ask --pin = n; ask --replay ''; ask --bench --vers`
	for _, c := range []struct{ shell, flags, before, after, want string }{
		{"bash", "--norc", "", bash, "[--step]\n[auto always]\n[never]\n[]\n[--version]\n"},
		{"zsh", "-f", `compdef() { : }; _arguments() { print -rl -- ${(M)@:#--(odd|pin)*} }`, "_complete_counter",
			`--odd=[it's \[odd\]\: a\\b $HOME]:file:_files` + "\n--pin=[when to pin threads to CPUs\\: auto, always or never]:value:(auto always never)\n"},
		{"fish", "--no-config", "function counter; end", `complete -C 'counter --od'; complete -C 'counter --pin n'; complete -C 'counter --replay '`,
			"--odd\tit's [odd]: a\\b $HOME\nnever\twhen to pin threads to CPUs: auto, always or never\nsome.journal\n"},
	} {
		t.Run(c.shell, func(t *testing.T) {
			if _, err := exec.LookPath(c.shell); err != nil {
				t.Skip(err)
			}
			program := counter()
			program.Flags.String("odd", "", "it's [odd]:\na\\b $HOME")
			script := parse(t, program, "--completion", c.shell).stdout
			shell := exec.CommandContext(t.Context(), c.shell, c.flags, "-c", strings.Join([]string{c.before, script, c.after}, "\n"))
			shell.Env = append(os.Environ(), "HOME="+t.TempDir())
			if got, err := shell.CombinedOutput(); err != nil || string(got) != c.want {
				t.Errorf("%v, and:\n%s\nwant:\n%s", err, got, c.want)
			}
		})
	}
}
