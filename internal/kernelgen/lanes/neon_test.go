package lanes

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestNEONEncodingsMatchBinutils(t *testing.T) {
	const assembler = "aarch64-linux-gnu-as"
	if _, err := exec.LookPath(assembler); err != nil {
		t.Skip("needs binutils-aarch64-linux-gnu")
	}
	var words []uint32
	var lines []string
	for _, e := range neonEncodings {
		for immediate := e.least; immediate <= e.most; immediate++ {
			for _, registers := range [][]int{{21, 10, 30}, {10, 21, 1}} {
				operands := append(registers, 0)[:strings.Count(e.syntax, "%d")]
				if e.step != 0 {
					operands[len(operands)-1] = immediate
				}
				word, text := e.encode(operands)
				words, lines = append(words, word), append(lines, text)
			}
		}
	}
	object := filepath.Join(t.TempDir(), "object")
	assemble := exec.Command(assembler, "-o", object)
	assemble.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	for _, command := range []*exec.Cmd{assemble, exec.Command("aarch64-linux-gnu-objcopy", "-O", "binary", object)} {
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	code, err := os.ReadFile(object)
	if err != nil {
		t.Fatal(err)
	}
	for i, word := range words {
		if want := binary.LittleEndian.Uint32(code[4*i:]); word != want {
			t.Errorf("%s is %#x, not %#x", lines[i], want, word)
		}
	}
}
