// Package geom holds the 2D vectors and transforms that stages exchange, so
// that physics, audio, AI and rendering agree on them without importing each
// other, and the elementary functions that a simulation needs.
//
// # The same bits on every machine
//
// The results of package math differ between processors, and Go may fuse a
// product and a sum into one operation that rounds only once. Everything here
// is made of single IEEE 754 operations, so it gives the same bits everywhere,
// apart from the sign and payload of a NaN. A product that a method returns is
// already rounded, and cannot fuse with the caller's sum.
//
// The functions have the names, signatures and special cases of those in
// package math. Over all finite arguments, their error in units in the last
// place is less than
//
//	1   Sin, Cos, Sincos, Exp, Exp2, Log, Log2, Log10, Log1p, Pow, Cbrt
//	2   Hypot, Cosh
//	3   Tan, Atan, Atan2, Expm1, Asinh, Acosh, Atanh
//	4   Asin, Acos, Sinh, Tanh
//	32  Gamma
//
// For a float32, convert: float32(geom.Sin(float64(x))). What package math
// computes exactly is the same everywhere already: Sqrt, Abs, Floor, Ceil,
// Round, Trunc, Mod, Remainder, Ldexp, Frexp, FMA and the like.
package geom
