package eventbus

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

type spawn struct {
	Kind   string
	Boss   bool
	Level  uint8
	Delay  time.Duration
	At     [2]float32
	Tags   []string
	Seed   []byte
	Loot   map[string]int
	Leader *spawn
	Extra  any
}

func TestPayloadSurvivesACodecAndAQueue(t *testing.T) {
	want := spawn{
		"orc", true, 200, time.Second, [2]float32{1.5, -2}, []string{"a", "é"}, []byte{0xFF}, map[string]int{"gold": 3},
		&spawn{Loot: map[string]int{}}, []any{nil, int64(1), 2.5, "x", true, []byte{1}, map[string]any{"k": "v"}},
	}
	event, err := NewNamed("spawn", &want)
	if err != nil {
		t.Fatal(err)
	}
	var decoded Named
	if encoded, err := cbor.Marshal(event); err != nil || cbor.Unmarshal(encoded, &decoded) != nil {
		t.Fatal("the codec failed: ", err)
	}
	q := NewMPSC[Named](1)
	_ = q.Push(decoded)
	popped, _ := q.Pop()
	if got, err := Get[spawn](popped); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if gold, err := Get[float64](popped, "Loot", "gold"); gold != 3 || err != nil {
		t.Errorf("gold is %v, %v", gold, err)
	}
}

func TestGetTakesWhatScriptsSend(t *testing.T) {
	type hit struct {
		Damage int
		Source *string
	}
	event, _ := NewNamed("hit", map[string]any{"damage": 10.0, "unknown": 1})
	if got, err := Get[hit](event); got != (hit{Damage: 10}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestPayloadErrorsNameThePlace(t *testing.T) {
	event, _ := NewNamed("e", map[string]any{
		"big": 300, "half": 0.5, "minus": -1, "huge": 1e300, "nan": math.NaN(), "text": "ten", "list": []any{1, "x"}, "none": nil,
	})
	loop := []any{nil, nil}
	loop[0], loop[1] = loop, loop
	type selfPointer *selfPointer
	for _, c := range []struct {
		err  error
		want string
	}{
		{errorOf(Get[uint8](event, "big")), `event "e": payload.big is the number 300, which does not fit uint8`},
		{errorOf(Get[int8](event, "big")), "does not fit int8"},
		{errorOf(Get[int](event, "half")), "the number 0.5"},
		{errorOf(Get[uint](event, "minus")), "the number -1"},
		{errorOf(Get[int64](event, "huge")), "does not fit int64"},
		{errorOf(Get[float32](event, "huge")), "does not fit float32"},
		{errorOf(Get[int](event, "nan")), "NaN"},
		{errorOf(Get[int](event, "text")), `the text "ten"`},
		{errorOf(Get[bool](event, "none")), "is nil"},
		{errorOf(Get[[]int](event, "list")), "payload.list[1] is the text"},
		{errorOf(Get[[3]any](event, "list")), "a list of 2"},
		{errorOf(Get[map[string]string](event)), "payload.big is"},
		{errorOf(Get[int](event, "bgi")), `no key "bgi" (its keys are [big, half,`},
		{errorOf(Get[int](event, "text", "length")), `payload.text is the text "ten", so it has no key "length"`},
		{errorOf(Get[struct{ Damage int }](event)), `no key "Damage"`},
		{errorOf(Get[time.Time](event)), "unexported"},
		{errorOf(Get[selfPointer](event)), "nested"},
		{errorOf(Get[any](Named{Payload: Value{Kind: 99}})), "unknown kind 99"},
		{errorOf(NewNamed("e", map[string]any{"f": []any{func() {}}})), "payload.f[0] is a func()"},
		{errorOf(ValueOf(map[int]int{})), "string keys"},
		{errorOf(ValueOf(uint64(math.MaxUint64))), "beyond an int64"},
		{errorOf(ValueOf(time.Now())), "unexported"},
		{errorOf(ValueOf(loop)), "contain itself"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("error %v lacks %q", c.err, c.want)
		}
	}
}

func TestAPayloadMayNestToItsLimit(t *testing.T) {
	var payload any = 1
	for range MaxDepth {
		payload = []any{payload}
	}
	event, err := NewNamed("e", payload)
	if got, readErr := Get[any](event); err != nil || readErr != nil || fmt.Sprint(got) != fmt.Sprint(payload) {
		t.Errorf("got %v, %v, %v", got, err, readErr)
	}
	if _, err := NewNamed("e", []any{payload}); err == nil || !strings.Contains(err.Error(), "more than 32 deep") {
		t.Errorf("one deeper gave %v", err)
	}
}
