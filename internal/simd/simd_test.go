package simd

import "testing"

func TestUncheckedKernelsStayOffAVX512UnlessForced(t *testing.T) {
	defer func(level Level) { widest = level }(widest)
	defer Use(Use(automatic))
	widest = AVX512
	if Active() != AVX2 || Widest() != AVX512 {
		t.Errorf("by default, unchecked kernels use %v and checked ones %v", Active(), Widest())
	}
	for _, level := range []Level{Portable, NEON, AVX2, AVX512} {
		if Use(level); Active() != level || Widest() != level {
			t.Errorf("forcing %v gave %v and %v", level, Active(), Widest())
		}
	}
}

func TestOnlyASupportedFormCanBeRequested(t *testing.T) {
	for name, want := range map[string]Level{"portable": Portable, "avx2": AVX2, "avx512": automatic, "neon": automatic, "": automatic} {
		if got := requested([]Level{Portable, AVX2}, name); got != want {
			t.Errorf("%q gave %d, want %d", name, got, want)
		}
	}
}
