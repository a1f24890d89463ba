package layer3

import "math"

// readFactors reads a channel's scale factors, but for the groups whose bits are set in shared.
func (d *Decoder) readFactors(in *bits, g *granule, c, shared int) {
	w := mpeg1Widths[g.compression%len(mpeg1Widths)]
	sizes, widths := mpeg1Groups[g.layout.kind], [4]int{w[0], w[0], w[1], w[1]}
	if !d.header.mpeg1() {
		sizes, widths = mpeg2Factors(g, c == 1 && d.header.Intensity)
	}
	ch, band := &d.channels[c], 0
	for group, size := range sizes {
		limit := 7
		if !d.header.mpeg1() {
			limit = max(1<<widths[group]-1, 1)
		}
		for range size {
			if shared&(8>>group) == 0 || g.window == shortWindow {
				ch.factors[band], ch.limits[band] = in.read(widths[group]), limit
			}
			band++
		}
	}
	clear(ch.factors[band:])
}

// mpeg2Factors returns the size of each group of scale factors, and the bits in each of its members.
func mpeg2Factors(g *granule, intensity bool) (sizes, widths [4]int) {
	// The compression falls in one of three ranges, within which it is the widths as digits.
	type scheme struct {
		from  int
		bases [4]int
	}
	schemes := [6]scheme{
		{0, [4]int{5, 5, 4, 4}}, {400, [4]int{5, 5, 4, 1}}, {500, [4]int{4, 3, 1, 1}},
		{0, [4]int{5, 6, 6, 1}}, {180, [4]int{4, 4, 4, 1}}, {244, [4]int{4, 3, 1, 1}},
	}
	code, which := g.compression, 2
	if intensity {
		code, which = code/2, 5
	}
	for code < schemes[which].from {
		which--
	}
	code, g.emphasised = code-schemes[which].from, which == 2
	for i := 3; i >= 0; i-- {
		code, widths[i] = code/schemes[which].bases[i], code%schemes[which].bases[i]
	}
	return mpeg2Groups[which][g.layout.kind], widths
}

// quarterPower returns 2^(n/4).
func quarterPower(n int) float32 {
	roots := [4]float64{1, 1.189207115002721, math.Sqrt2, 1.681792830507429}
	return float32(math.Ldexp(roots[n&3], n>>2))
}

// scale gives each band of the spectrum its gain.
func (ch *channel) scale(g *granule) {
	const unity = 210
	l := g.layout
	for band := 0; l.edges[band] < ch.used; band++ {
		gain, factor := g.gain-unity, ch.factors[band]
		if band >= l.longBands {
			gain -= 8 * g.windowGains[l.window(band)]
		} else if g.emphasised {
			factor += emphasis[band]
		}
		by, values := quarterPower(gain-factor<<(1+g.coarse)), ch.spectrum[l.edges[band]:l.edges[band+1]]
		for i := range values {
			values[i] *= by
		}
	}
}
