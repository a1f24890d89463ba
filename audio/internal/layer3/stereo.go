package layer3

import (
	"math"
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

// unmix turns joint stereo into left and right. g is the right channel's granule.
func (d *Decoder) unmix(g *granule) {
	if !d.header.MidSide && !d.header.Intensity {
		return
	}
	left, right, l := &d.channels[0], &d.channels[1], g.layout
	left.used = max(left.used, right.used)
	right.used = left.used

	// Intensity stereo holds in the bands above the last in which the right channel has sound, in each window.
	var sounding [3]bool
	for band := l.count - 1; band >= 0; band-- {
		a, b := left.spectrum[l.edges[band]:l.edges[band+1]], right.spectrum[l.edges[band]:l.edges[band+1]]
		window, windows := 0, 1
		if band >= l.longBands {
			window, windows = l.window(band), 3
		} else {
			sounding[0] = slices.Contains(sounding[:], true)
		}
		sounding[window] = sounding[window] || !d.header.Intensity || slices.ContainsFunc(b, nonzero)
		position, limit := right.factors[band], right.limits[band]
		if band >= l.count-windows { // The highest has no scale factor. It follows the band below, or else is central.
			below := band - windows
			position, limit = right.factors[below], right.limits[below]
			if slices.ContainsFunc(right.spectrum[l.edges[below]:l.edges[below+1]], nonzero) {
				position, limit = d.centre(), math.MaxInt
			}
		}
		switch {
		case !sounding[window] && position < limit:
			toLeft, toRight := d.pan(position, g)
			for i, x := range a {
				a[i], b[i] = x*toLeft, x*toRight
			}
		case d.header.MidSide:
			for i, mid := range a {
				a[i], b[i] = (mid+b[i])*(math.Sqrt2/2), (mid-b[i])*(math.Sqrt2/2)
			}
		}
	}
}

func nonzero(x float32) bool { return x != 0 }

// centre is the intensity position that gives both sides the same.
func (d *Decoder) centre() int {
	if d.header.mpeg1() {
		return 3
	}
	return 0
}

// pan returns each side's share of a band in intensity stereo.
func (d *Decoder) pan(position int, g *granule) (left, right float32) {
	if d.header.mpeg1() {
		sin, cos := geom.Sincos(float64(position) * math.Pi / 12)
		return float32(sin / (sin + cos)), float32(cos / (sin + cos))
	}
	quieter := quarterPower(-((position + 1) / 2 << (g.compression & 1)))
	if position%2 == 1 {
		return quieter, 1
	}
	return 1, quieter
}
