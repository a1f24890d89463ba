// Package tree looks through the code of any language.
package tree

import "reflect"

// Walk calls visit for each node under root, children first. A node is a pointer to a type of package
// pkg. It uses reflection so that no kind of node, present or future, can hide another.
func Walk(root any, pkg string, visit func(node any)) {
	w := walker{pkg, visit, map[any]bool{}}
	w.walk(reflect.ValueOf(root))
}

type walker struct {
	pkg   string
	visit func(any)
	seen  map[any]bool // two paths may lead to one node
}

func (w *walker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		w.walk(v.Elem())
	case reflect.Pointer:
		if v.IsNil() || v.Type().Elem().PkgPath() != w.pkg || w.seen[v.Interface()] {
			return
		}
		w.seen[v.Interface()] = true
		w.walk(v.Elem())
		w.visit(v.Interface())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			w.walk(item)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				w.walk(value)
			}
		}
	}
}
