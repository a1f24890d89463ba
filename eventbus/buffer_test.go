package eventbus_test

import (
	"slices"
	"testing"

	"github.com/framerail/framerail/eventbus"
)

func TestBufferKeepsTwoFrames(t *testing.T) {
	var b eventbus.Buffer[int]
	expect := func(frame uint64, want ...int) {
		t.Helper()
		if got := b.Events(frame); !slices.Equal(got, want) || cap(got) != len(got) {
			t.Errorf("frame %d holds %v with capacity %d, want %v", frame, got, cap(got), want)
		}
	}
	b.Seal(0, append(b.Open(0), 1))
	b.Seal(0, append(b.Open(0), 2, 3))
	b.Seal(1, append(b.Open(1), 4))
	expect(0, 1, 2, 3)
	expect(1, 4)
	expect(2)
	b.Seal(2, append(b.Open(2), 5))
	expect(0)
	expect(1, 4)
	expect(2, 5)
}
