// Package simd chooses which form of the generated kernels runs. Every form gives the same results.
package simd

import (
	"os"
	"runtime"
	"slices"

	"go.uber.org/atomic"
	"golang.org/x/sys/cpu"
)

// A Level is one form of the kernels.
type Level int32

// The forms, narrowest first.
const (
	Portable Level = iota
	NEON
	AVX2
	AVX512
)

func (l Level) String() string { return [...]string{"portable", "neon", "avx2", "avx512"}[l] }

// forced is the Level that every kernel must use, or automatic.
var (
	forced = atomic.NewInt32(int32(requested(Supported(), os.Getenv("FRAMERAIL_SIMD"))))
	widest = slices.Max(Supported())
)

const automatic Level = -1

// requested is the supported form with that name, or automatic.
func requested(supported []Level, name string) Level {
	for _, level := range supported {
		if level.String() == name {
			return level
		}
	}
	return automatic
}

// Supported lists the forms that this processor can run, narrowest first.
func Supported() []Level {
	switch x86 := &cpu.X86; {
	case runtime.GOARCH == "arm64": // Go itself needs NEON there
		return []Level{Portable, NEON}
	case x86.HasAVX2 && x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL:
		return []Level{Portable, AVX2, AVX512}
	case x86.HasAVX2:
		return []Level{Portable, AVX2}
	}
	return []Level{Portable}
}

// Active is the form for kernels whose AVX-512 assembly has not been run and checked: at most AVX2, unless forced.
func Active() Level { return choose(min(widest, AVX2)) }

// Widest is the form for kernels whose AVX-512 assembly has been. The generator decides which of the two to call.
func Widest() Level { return choose(widest) }

func choose(usual Level) Level {
	if level := Level(forced.Load()); level != automatic {
		return level
	}
	return usual
}

// Use forces a supported form on the whole process. To undo that, pass it what it returned.
func Use(level Level) (previous Level) { return Level(forced.Swap(int32(level))) }
