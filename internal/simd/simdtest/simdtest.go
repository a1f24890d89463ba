// Package simdtest runs a test or benchmark on every form of the generated kernels.
package simdtest

import "github.com/framerail/framerail/internal/simd"

// Each runs body as a subtest or sub-benchmark once for each form that this processor supports, portable first.
// The form applies to the whole process, so the caller must not be a parallel test.
func Each[T interface{ Run(string, func(T)) bool }](t T, body func(T)) {
	defer simd.Use(simd.Use(simd.Portable))
	for _, level := range simd.Supported() {
		simd.Use(level)
		t.Run(level.String(), body)
	}
}
