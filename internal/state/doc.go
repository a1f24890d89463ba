// Package state copies, saves, writes and compares Go values by their layout,
// unexported fields included.
//
//   - An [Owner] gives an event its own slices and maps.
//   - An [Image] saves values in memory, and restores them at their own addresses.
//   - A [Document] is the written form, which another process can load.
//   - [Copy], [Marshal], [Unmarshal] and [Hash] do all that for one value, for
//     types that save themselves.
//
// A field tagged `framerail:"-"` is left alone, as are the locks and pools of
// package sync. One tagged `framerail:"shared"` is kept by reference: what it
// refers to is neither copied nor hashed. Errors and functions are always shared.
// One tagged `framerail:"unhashed"` is saved, but not hashed.
//
// A type T saves itself if *T has CopyFrom(*T), MarshalBinary and
// UnmarshalBinary. CopyFrom must work on a zero T. Its hash is that of a
// Hash() uint64 method if it has one, and otherwise that of its written form.
package state
