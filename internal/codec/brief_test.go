package codec

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

type message struct {
	From  uint32
	Text  string
	To    []uint16
	Loud  bool
	Place [5]float64
	Blob  []byte
}

// briefAndGeneral returns the codec of message with and without its brief plan.
func briefAndGeneral() (brief, general Typed[message]) {
	general.Codec = compile(reflect.TypeFor[message]())
	general.Codec.root.brief = nil
	return must(Of[message]()), general
}

func randomMessages(n int) []message {
	random, messages := rand.New(rand.NewPCG(1, 1)), make([]message, n)
	text := strings.Repeat("the quick brown fox ", 500)
	length := func() int { return random.IntN(1 << random.IntN(9)) }
	for i := range messages {
		m := &messages[i]
		*m = message{From: random.Uint32(), Text: text[random.IntN(9000):][:length()], Loud: i%2 == 0, Place: [5]float64{4: float64(i)}}
		if i%5 != 0 {
			m.To, m.Blob = make([]uint16, length()/2), []byte(text[:length()])
		}
		for j := range m.To {
			m.To[j] = uint16(i + j)
		}
	}
	return messages
}

func TestBriefValuesAreCodedAsAnyOther(t *testing.T) {
	brief, general := briefAndGeneral()
	messages := randomMessages(3000)
	want := must(general.Append(nil, messages))
	if got := must(brief.Append(make([]byte, 0, len(want)), messages)); !bytes.Equal(got, want) {
		t.Error("the encodings differ")
	}
	got := must(brief.Decode(nil, len(messages), want))
	clear(want)
	for _, m := range got {
		_, _ = append(m.To, 1), append(m.Blob, 1) // must not reach a neighbour
	}
	if !reflect.DeepEqual(got, messages) {
		t.Error("the values differ")
	}
}

func FuzzBriefDecode(f *testing.F) {
	const count = 30
	brief, general := briefAndGeneral()
	f.Add(must(general.Append(nil, randomMessages(count))))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := brief.Decode(nil, count, data)
		want, wantErr := general.Decode(nil, count, data)
		if (err == nil) != (wantErr == nil) || !bytes.Equal(must(general.Append(nil, got)), must(general.Append(nil, want))) {
			t.Fatalf("the results differ; the errors are %v and %v", err, wantErr)
		}
	})
}
