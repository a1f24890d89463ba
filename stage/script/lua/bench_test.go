package lua

import (
	"strings"
	"testing"
)

// BenchmarkPrograms runs files that lua5.1 can run too.
func BenchmarkPrograms(b *testing.B) {
	for _, name := range []string{"calls", "objects", "tables", "strings"} {
		b.Run(name, func(b *testing.B) {
			source := read(b, "bench/"+name+".lua")
			for b.Loop() {
				if lines := run(b, source, 1<<30); len(lines) != 1 || strings.Contains(lines[0], "a.lua") {
					b.Fatal(lines)
				}
			}
		})
	}
}
