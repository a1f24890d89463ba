package text

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for _, pair := range [][2]string{
		{Duration(0), "0 ns"}, {Duration(999), "999 ns"}, {Duration(9996), "10.0 µs"}, {Duration(99_960), "100 µs"},
		{Duration(999_600), "1.00 ms"}, {Duration(-1500), "-1.50 µs"}, {Duration(time.Hour), "3600 s"},
		{Number(999), "999"}, {Number(1_234_567), "1,234,567"}, {Number(-123_456), "-123,456"},
		{Count(1, "frame"), "1 frame"}, {Count(0, "frame"), "0 frames"}, {Rate(59.94), "59.94"}, {Rate(12_800.4), "12,800"},
		{Plain("physik ü"), "physik ü"}, {Plain("a\x1b[2J"), `"a\x1b[2J"`},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s, want %s", pair[0], pair[1])
		}
	}
}
