package eventbus

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Named is an event whose name and payload are chosen at run time. It is plain
// data, so it can go through a [Dispatcher], an inbox, a journal or a network.
type Named struct {
	Name    string
	Payload Value
}

// NewNamed returns an event with a copy of payload, converted by [ValueOf].
func NewNamed(name string, payload any) (Named, error) {
	value, bad := toValue(reflect.ValueOf(payload), 0)
	if bad != nil {
		return Named{}, fmt.Errorf("eventbus: event %q: %w", name, bad)
	}
	return Named{name, value}, nil
}

// Get returns the event's payload as a T or, given a path, the part of it that
// those map keys lead to.
//
// A number converts to any numeric type that has room for it, and to an integer
// only if it is whole. A map converts to a struct: keys match field names in any
// case, other keys are ignored, and only a pointer field may be missing. T may be
// any, as in [Value.Any], or Value. All but a Value are copies.
func Get[T any](event Named, path ...string) (T, error) {
	value := event.Payload
	for i, key := range path {
		next, ok := value.Map[key]
		if !ok {
			return getFailed[T](event, path[:i], missingKey(value, key))
		}
		value = next
	}
	var result T
	if value.readScalar(&result) {
		return result, nil
	}
	converted := new(T) // apart from result, which reflection would move to the heap
	if bad := fromValue(value, reflect.ValueOf(converted).Elem(), 0); bad != nil {
		return getFailed[T](event, path, bad)
	}
	return *converted, nil
}

func getFailed[T any](event Named, path []string, bad *payloadError) (zero T, err error) {
	for _, key := range slices.Backward(path) {
		bad = bad.underKey(key)
	}
	return zero, fmt.Errorf("eventbus: event %q: %w", event.Name, bad)
}

// payloadError gathers its path on the way out, so that success builds none.
type payloadError struct{ path, problem string }

func payloadErrorf(format string, args ...any) *payloadError {
	return &payloadError{problem: fmt.Sprintf(format, args...)}
}

func (e *payloadError) Error() string { return "payload" + e.path + " " + e.problem }

func (e *payloadError) underKey(key string) *payloadError {
	e.path = "." + key + e.path
	return e
}

func (e *payloadError) underIndex(i int) *payloadError {
	e.path = fmt.Sprintf("[%d]%s", i, e.path)
	return e
}

func missingKey(v Value, key string) *payloadError {
	const mostListed = 12
	if v.Kind != KindMap {
		return payloadErrorf("is %s, so it has no key %q", v.describe(), key)
	}
	keys := slices.Sorted(maps.Keys(v.Map))
	if len(keys) > mostListed {
		keys = append(keys[:mostListed], "...")
	}
	return payloadErrorf("has no key %q (its keys are [%s])", key, strings.Join(keys, ", "))
}
