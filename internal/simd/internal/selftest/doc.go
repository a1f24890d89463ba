// Package selftest holds generated kernels that use every feature of the generator, and tests that their forms agree.
package selftest
