package eventbus

import (
	"bytes"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
)

func TestStreamLayout(t *testing.T) {
	var s, other Stream
	s.Append(0xFFFFFFFF, []byte("junk that a reset leaves behind"))
	s.Reset()
	s.Append(0x0102, []byte("hi"))
	s.Reserve(3, 2)[1] = 9
	other.Append(4, nil)
	s.AppendStream(&other)
	want := "\x02\x01\x00\x00\x02\x00\x00\x00hi" + "\x03\x00\x00\x00\x02\x00\x00\x00\x00\x09" + "\x04\x00\x00\x00\x00\x00\x00\x00"
	if string(s.Bytes()) != want || s.Len() != 3 {
		t.Errorf("%d records: %q", s.Len(), s.Bytes())
	}
}

func TestAppendingToAPayloadSparesTheNextRecord(t *testing.T) {
	var s Stream
	s.Append(1, []byte("a"))
	s.Append(2, []byte("b"))
	before := bytes.Clone(s.Bytes())
	for _, payload := range s.All() {
		_ = append(payload, 0xFF)
		break
	}
	if !bytes.Equal(s.Bytes(), before) {
		t.Errorf("the stream became %q", s.Bytes())
	}
}

func TestStreamNamesTheDamagedRecord(t *testing.T) {
	var whole, s Stream
	whole.Append(1, []byte("one"))
	whole.Append(2, []byte("two"))
	for cut := 12; cut < len(whole.Bytes()); cut++ {
		err := s.AppendEncoded(whole.Bytes()[:cut])
		if err == nil || !strings.Contains(err.Error(), "record 1, at byte 11") || s.Len() != 0 {
			t.Errorf("cut at %d: %d records, %v", cut, s.Len(), err)
		}
	}
}

func TestStreamDoesNotAllocate(t *testing.T) {
	var s Stream
	payload := make([]byte, 32)
	if n := alloctest.PerRun(10, func() {
		s.Reset()
		for range 100 {
			s.Append(1, payload)
		}
		for _, got := range s.All() {
			payload[0] += got[1]
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestStreamRefusesAnOversizePayload(t *testing.T) {
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "must be from 0 to") {
			t.Errorf("the panic is %q", message)
		}
	}()
	new(Stream).extend(0, MaxPayloadSize+1)
}

func FuzzStream(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x02\x00\x00\x00hi\x02\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x01\x00\x00\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var parsed, rebuilt Stream
		if parsed.AppendEncoded(data) != nil {
			data = nil
		}
		for recordType, payload := range parsed.All() {
			rebuilt.Append(recordType, payload)
		}
		if !bytes.Equal(rebuilt.Bytes(), data) || rebuilt.Len() != parsed.Len() {
			t.Errorf("%q came back as %q", data, rebuilt.Bytes())
		}
	})
}
