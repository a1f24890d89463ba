package state

import "reflect"

// Treatment reports whether a field is part of the state, and whether it is kept by reference.
func Treatment(f reflect.StructField) (saved, shared bool) { return !leftAlone(f), isShared(f) }

// SavesItself reports whether the type's own methods copy and write it.
func (n *Type) SavesItself() bool { return n.class == selfSaving }
