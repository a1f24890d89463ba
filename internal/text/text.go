// Package text reads and writes text for people: files as editors save them,
// and figures and tables as the tools print them.
package text

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader returns r as UTF-8, without a byte-order mark.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, encoding.BOMOverride(transform.Nop))
}

// Duration returns d to three significant digits, such as "93.2 µs".
func Duration(d time.Duration) string {
	value, unit := float64(d), "ns"
	for _, larger := range [...]string{"µs", "ms", "s"} {
		if math.Abs(value) < 999.5 {
			break
		}
		value, unit = value/1000, larger
	}
	switch size := math.Abs(value); {
	case unit == "ns" || size >= 99.95:
		return fmt.Sprintf("%.0f %s", value, unit)
	case size >= 9.995:
		return fmt.Sprintf("%.1f %s", value, unit)
	}
	return fmt.Sprintf("%.2f %s", value, unit)
}

// Number returns n with its thousands apart, such as "12,800".
func Number[T int | uint64](n T) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count returns n and a noun that takes an s, such as "1 frame" or "1,200 frames".
func Count[T int | uint64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Rate returns a number of frames a second, such as "59.94" or "1,000".
func Rate(rate float64) string {
	if rate >= 1000 {
		return Number(uint64(math.Round(rate)))
	}
	return strconv.FormatFloat(rate, 'g', 4, 64)
}

// Plain returns a name as it is, or quoted if a terminal would act on part of it.
func Plain(name string) string {
	acts := func(r rune) bool {
		return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) || r == unicode.ReplacementChar
	}
	if strings.ContainsFunc(name, acts) {
		return strconv.QuoteToGraphic(name)
	}
	return name
}
