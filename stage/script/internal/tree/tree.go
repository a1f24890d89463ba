// Package tree looks through the code of any language.
package tree

import (
	"errors"
	"reflect"
)

// deepest keeps the passes that recurse over a tree within a small stack.
const deepest = 10_000

// ErrTooDeep is for a tree that no person has written.
var ErrTooDeep = errors.New("an expression has too many operators in a row (split it)")

// Rewrite calls visit for each node under root, children first, and puts its result in the node's place.
// A node is a pointer to a type of package pkg. It uses reflection so that no kind of node, present or future, can hide another.
func Rewrite(root any, pkg string, visit func(node any) any) error {
	w := walker{pkg: pkg, visit: visit, seen: map[any]any{}}
	w.walk(reflect.ValueOf(root), 0)
	return w.err
}

// CheckDepth returns what Rewrite would, and changes nothing.
func CheckDepth(root any, pkg string) error {
	return Rewrite(root, pkg, func(node any) any { return node })
}

type walker struct {
	pkg   string
	visit func(any) any
	seen  map[any]any // two paths may lead to one node
	err   error
}

func (w *walker) walk(v reflect.Value, depth int) {
	switch node := v; v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.Kind() == reflect.Interface {
			node = v.Elem()
		}
		if node.Kind() != reflect.Pointer || node.IsNil() || node.Type().Elem().PkgPath() != w.pkg {
			return
		}
		if depth == deepest {
			w.err = ErrTooDeep
			return
		}
		old := node.Interface()
		if w.seen[old] == nil {
			w.walk(node.Elem(), depth+1)
			w.seen[old] = w.visit(old)
		}
		if w.seen[old] != old {
			v.Set(reflect.ValueOf(w.seen[old]))
		}
	case reflect.Slice:
		for i := range v.Len() {
			w.walk(v.Index(i), depth)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				w.walk(field, depth)
			}
		}
	}
}
