// Package simd chooses which form of the generated kernels runs. Every form gives the same results.
package simd

import (
	"os"

	"go.uber.org/atomic"
	"golang.org/x/sys/cpu"
)

// A Level is one form of the kernels.
type Level int32

// The forms, narrowest first.
const (
	Portable Level = iota
	AVX2
	AVX512
)

func (l Level) String() string { return [...]string{"portable", "avx2", "avx512"}[l] }

var active atomic.Int32

func init() { Use(choose(Supported(), os.Getenv("FRAMERAIL_SIMD"))) }

// choose takes the requested form if it is supported, and otherwise the widest up to AVX2.
func choose(supported []Level, request string) Level {
	for _, level := range supported {
		if level.String() == request {
			return level
		}
	}
	return min(supported[len(supported)-1], AVX2)
}

// Supported lists the forms that this processor can run, narrowest first.
func Supported() []Level {
	switch x86 := &cpu.X86; {
	case x86.HasAVX2 && x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL:
		return []Level{Portable, AVX2, AVX512}
	case x86.HasAVX2:
		return []Level{Portable, AVX2}
	}
	return []Level{Portable}
}

// Active is the form in use.
func Active() Level { return Level(active.Load()) }

// Use switches the whole process to a supported form, and returns the one that was in use.
func Use(level Level) (previous Level) { return Level(active.Swap(int32(level))) }
