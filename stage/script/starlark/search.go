package starlark

// Hashing or comparing a value goes through all of it, however often it repeats its parts. And
// numbers can crowd one bucket of a dict: all from 0 up to 1 do, and so do multiples of 65536.

import (
	"cmp"
	"errors"
	"reflect"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
)

const (
	itemsPerStep = 8
	bytesPerStep = 256

	bucketSize = 8
	longChain  = 8 // buckets; text, whose hashes differ from run to run, does not fill so many by chance
)

// weigh pays for going through a value so many times, as hashing or ordering does.
func (e *engine) weigh(v starlark.Value, times, depth int) error {
	switch v := v.(type) {
	case starlark.String:
		return e.spend(len(v) / bytesPerStep * times)
	case starlark.Bytes:
		return e.spend(len(v) / bytesPerStep * times)
	case starlark.Tuple:
		return e.weighItems(v, times, depth)
	case *starlark.List:
		if depth < starlark.CompareLimit { // it has no hash
			return e.weighItems(v, times, depth)
		}
	}
	return nil
}

func (e *engine) weighItems(items starlark.Indexable, times, depth int) error {
	if depth == script.MaxCallDepth {
		return errors.New("a tuple is nested too deeply to be a key")
	}
	err := e.spend((itemsPerStep + items.Len()*times) / itemsPerStep)
	for i := 0; i < items.Len() && err == nil; i++ {
		err = e.weigh(items.Index(i), times, depth+1)
	}
	return err
}

// tryEqual compares as the engine will, and pays as it goes. It leaves other errors to the engine.
func (e *engine) tryEqual(x, y starlark.Value, depth int) (equal bool, err error) {
	switch x := x.(type) {
	case starlark.String, starlark.Bytes:
		return x == y, e.spend(min(starlark.Len(x), max(starlark.Len(y), 0)) / bytesPerStep)
	case starlark.Tuple, *starlark.List:
		other, isSequence := y.(starlark.Indexable)
		if depth == starlark.CompareLimit || !isSequence || x.Type() != y.Type() {
			return false, nil
		}
		return e.tryItems(x.(starlark.Indexable), other, depth)
	case starlark.IterableMapping:
		if depth == starlark.CompareLimit || x.Type() != y.Type() || starlark.Len(x) != starlark.Len(y) {
			return false, nil
		}
		return e.tryEntries(x, y.(starlark.Mapping), depth)
	case *starlark.Set:
		err = e.spend(x.Len() / 2)
	}
	equal, _ = starlark.Equal(x, y)
	return equal, err
}

func (e *engine) tryItems(x, y starlark.Indexable, depth int) (equal bool, err error) {
	i, common := 0, min(x.Len(), y.Len())
	for equal = true; i < common && equal && err == nil; i++ {
		equal, err = e.tryEqual(x.Index(i), y.Index(i), depth+1)
	}
	if err != nil {
		return false, err
	}
	return equal && x.Len() == y.Len(), e.spend(1 + 2*i/itemsPerStep)
}

func (e *engine) tryEntries(x starlark.IterableMapping, y starlark.Mapping, depth int) (equal bool, err error) {
	for key, value := range starlark.Entries(x) {
		if err = cmp.Or(e.spend(1), e.lookUp(y, key)); err != nil {
			return false, err
		}
		other, found, _ := y.Get(key)
		if !found {
			return false, nil
		}
		if equal, err = e.tryEqual(value, other, depth+1); !equal || err != nil {
			return false, err
		}
	}
	return true, nil
}

// comparand is to a comparison what an operand is to arithmetic.
type comparand struct {
	opaque
	engine *engine
	op     syntax.Token
	value  starlark.Value
}

func (c *comparand) Binary(_ syntax.Token, x starlark.Value, _ starlark.Side) (starlark.Value, error) {
	y := c.value
	c.value = nil
	switch x.(type) {
	case starlark.Int, starlark.Float:
	default:
		if _, err := c.engine.tryEqual(x, y, 0); err != nil {
			return nil, err
		}
	}
	holds, err := starlark.Compare(c.op, x, y)
	return starlark.Bool(holds), err
}

// The engine does not say how its buckets are filled, so reflection reads that.
var bucketsField, entriesField, nextField, hashField, keyField = func() (buckets, entries, next, hash, key int) {
	field := func(t reflect.Type, name string) (reflect.Type, int) {
		f, found := t.FieldByName(name)
		if !found {
			panic("starlark: this version of the engine has no field " + name)
		}
		return f.Type, f.Index[0]
	}
	table, buckets := field(reflect.TypeFor[starlark.Dict]().Field(0).Type, "table")
	_, next = field(table.Elem(), "next")
	array, entries := field(table.Elem(), "entries")
	_, hash = field(array.Elem(), "hash")
	_, key = field(array.Elem(), "key")
	return buckets, entries, next, hash, key
}()

func bucketsOf(v starlark.Value) (_ reflect.Value, isHashed bool) {
	switch v := v.(type) {
	case object:
		return bucketsOf(v.Dict)
	case *starlark.Dict, *starlark.Set:
		return reflect.ValueOf(v).Elem().Field(0).Field(bucketsField), true
	}
	return reflect.Value{}, false
}

// lookUp pays for finding a key in a dict or a set.
func (e *engine) lookUp(table, key starlark.Value) error {
	if _, isText := key.(starlark.String); isText || starlark.Len(table) < longChain*bucketSize {
		return e.weigh(key, 1, 0)
	}
	if err := e.weigh(key, 2, 0); err != nil {
		return err
	}
	buckets, isHashed := bucketsOf(table)
	hash, err := key.Hash()
	if !isHashed || err != nil {
		return nil //nolint:nilerr // the engine reports it
	}
	hash = max(hash, 1)
	first, chain := buckets.Index(int(hash&uint32(buckets.Len()-1))), 0
	for b := first; b.IsValid() && chain < longChain; b = b.Field(nextField).Elem() {
		chain++
	}
	if chain < longChain {
		return nil
	}
	return e.spend(crowding(first, hash) / itemsPerStep)
}

// crowding counts the keys of a chain that are there in every run: numbers, and those of the same hash.
func crowding(bucket reflect.Value, hash uint32) (keys int) {
	for ; bucket.IsValid(); bucket = bucket.Field(nextField).Elem() {
		for i, entries := 0, bucket.Field(entriesField); i < bucketSize; i++ {
			entry := entries.Index(i)
			if kind := entry.Field(keyField).Elem().Kind(); entry.Field(hashField).Uint() == uint64(hash) {
				keys += 2 // it is compared too
			} else if kind != reflect.Invalid && kind != reflect.String && kind != reflect.Slice {
				keys++
			}
		}
	}
	if keys < longChain*bucketSize {
		return 0
	}
	return keys
}

// seeking pays for looking for the first argument in a collection or a string.
func (e *engine) seeking(within starlark.Value, args starlark.Tuple) error {
	if len(args) == 0 {
		return nil
	}
	switch within := within.(type) {
	case starlark.String, starlark.Bytes:
		return e.spend(starlark.Len(within) / bytesPerStep)
	case *starlark.Dict, *starlark.Set, object:
		return e.lookUp(within, args[0])
	case *starlark.List, starlark.Tuple:
		items := within.(starlark.Indexable)
		if _, isText := args[0].(starlark.String); starlark.Len(args[0]) > 0 && (!isText || starlark.Len(args[0]) > bytesPerStep) {
			for i := range items.Len() {
				if equal, err := e.tryEqual(items.Index(i), args[0], 0); equal || err != nil {
					return err
				}
			}
		}
		return e.spend(items.Len() / 16)
	}
	return nil
}

// finding is seeking, but in a string it pays only from the start that is given up to the first match.
func (e *engine) finding(within starlark.Value, args starlark.Tuple) error {
	text, isText := within.(starlark.String)
	if !isText || len(args) == 0 {
		return e.seeking(within, args)
	}
	if len(args) > 1 {
		start, err := starlark.AsInt32(args[1])
		if err != nil || start < 0 {
			return e.seeking(within, args)
		}
		text = text[min(start, len(text)):]
	}
	sought, _ := starlark.AsString(args[0])
	passed, _, _ := strings.Cut(string(text), sought)
	return e.spend((len(passed) + len(sought)) / bytesPerStep)
}

// inserting pays for the keys among the arguments, by putting them in a set. Those for a dict may come in pairs.
func inserting(inPairs bool) cost {
	return func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		trial := starlark.NewSet(0)
		for _, arg := range args {
			keys, isIterable := arg.(starlark.Iterable)
			if !isIterable {
				continue
			}
			_, isDict := arg.(starlark.Mapping)
			for key := range starlark.Elements(keys) {
				if pair, isPair := key.(starlark.Indexable); isPair && inPairs && !isDict && pair.Len() > 0 {
					key = pair.Index(0)
				}
				err := e.lookUp(trial, key)
				if err == nil && receiver != nil {
					err = e.lookUp(receiver, key)
				}
				if err != nil {
					return err
				}
				_ = trial.Insert(key) // the engine reports one that has no hash
			}
		}
		return nil
	}
}

// searchable stands for the right of "in".
type searchable struct {
	opaque
	engine *engine
	within starlark.Value
}

func (e *engine) searched(v starlark.Value) (starlark.Value, error) {
	e.searchable.within = v
	return &e.searchable, nil
}

func (s *searchable) Has(x starlark.Value) (bool, error) {
	within := s.within
	s.within = nil
	if err := s.engine.seeking(within, starlark.Tuple{x}); err != nil {
		return false, err
	}
	found, err := starlark.Binary(syntax.IN, x, within)
	return found == starlark.True, err
}

// paidDict stands for a dict that is being indexed.
type paidDict struct {
	starlark.HasSetKey
	engine *engine
}

func (e *engine) indexed(v starlark.Value) (starlark.Value, error) {
	switch dict := v.(type) {
	case *starlark.Dict:
		return &paidDict{dict, e}, nil
	case object:
		return &paidDict{dict, e}, nil
	}
	return v, nil
}

func (d *paidDict) Get(key starlark.Value) (starlark.Value, bool, error) {
	if err := d.engine.lookUp(d.HasSetKey, key); err != nil {
		return nil, false, err
	}
	return d.HasSetKey.Get(key)
}

func (d *paidDict) SetKey(key, value starlark.Value) error {
	if err := d.engine.lookUp(d.HasSetKey, key); err != nil {
		return err
	}
	return d.HasSetKey.SetKey(key, value)
}

// dictOf finishes a dict comprehension, which has made a list of pairs.
func (e *engine) dictOf(v starlark.Value) (starlark.Value, error) {
	pairs, dict := v.(*starlark.List), starlark.NewDict(0)
	paid, err := paidDict{dict, e}, e.fill(pairs.Len(), entrySize)
	for i := 0; i < pairs.Len() && err == nil; i++ {
		pair := pairs.Index(i).(starlark.Tuple)
		err = paid.SetKey(pair[0], pair[1])
	}
	return dict, err
}
