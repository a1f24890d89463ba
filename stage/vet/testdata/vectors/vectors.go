// Package vectors is a user's own library, which has no stages.
package vectors

import (
	"math"
	"time"
)

func Turn(x float64) float64        { return sine(x) }
func sine(x float64) float64        { return math.Sin(x) }
func Scale(x, by float64) float64   { return x * by }
func Rounded(x, by float64) float64 { return float64(x * by) }
func Offset(x, by float64) float64  { return x + by }
func Stamp() int64                  { return time.Now().Unix() }

type Tally struct{ n int }

func (t *Tally) Add()     { t.n++ }
func (t *Tally) Sum() int { return t.n }
