package layer3

import (
	"math"
	"sync"

	"github.com/framerail/framerail/stage/geom"
)

type hybrid struct {
	aliasCos, aliasSin [len(aliasSlopes)]float32
	cosines            [slots][slots]float32 // a DCT-IV
	windows            [4][2 * slots]float32
	short              [12][6]float32 // the whole inverse transform of a short block, windowed
}

var loadHybrid = sync.OnceValue(func() *hybrid {
	h := &hybrid{}
	for i, slope := range aliasSlopes {
		length := math.Sqrt(1 + float64(slope*slope))
		h.aliasCos[i], h.aliasSin[i] = float32(1/length), float32(slope/length)
	}
	arch := func(i, width int) float64 { return geom.Sin(math.Pi * (float64(i) + 0.5) / float64(width)) }
	for i := range 2 * slots {
		leading := arch(i, 36)
		switch {
		case i >= 30:
			leading = 0
		case i >= 24:
			leading = arch(i-18, 12)
		case i >= 18:
			leading = 1
		}
		h.windows[0][i], h.windows[1][i], h.windows[3][35-i] = float32(arch(i, 36)), float32(leading), float32(leading)
	}
	for i := range h.cosines {
		for k := range h.cosines[i] {
			h.cosines[i][k] = float32(geom.Cos(math.Pi / 72 * float64((2*i+1)*(2*k+1))))
		}
	}
	for i := range h.short {
		for k := range h.short[i] {
			h.short[i][k] = float32(arch(i, 12) * geom.Cos(math.Pi/24*float64((2*i+7)*(2*k+1))))
		}
	}
	return h
})

// toSubbands turns the spectrum into 18 samples of each subband. So many of a mixed block have the plain window.
func (ch *channel) toSubbands(out *[subbands][slots]float32, g *granule, plain int) {
	h, long := loadHybrid(), g.layout.longLines()/slots
	used := min(subbands, ch.used/slots+2) // cancelling aliases spreads a little upward
	if g.window == shortWindow {
		ch.interleave(g.layout)
		used = subbands
	}
	for edge := slots; edge < min(long, used)*slots; edge += slots {
		for i, cos := range h.aliasCos {
			below, above, sin := &ch.spectrum[edge-1-i], &ch.spectrum[edge+i], h.aliasSin[i]
			*below, *above = float32(*below*cos)-float32(*above*sin), float32(*above*cos)+float32(*below*sin)
		}
	}
	for s := range subbands {
		var block [2 * slots]float32
		switch in := (*[slots]float32)(ch.spectrum[s*slots:]); {
		case s >= used:
		case s >= long:
			h.inverseShort(&block, in)
		case g.mixed && s < plain:
			h.inverseLong(&block, in, &h.windows[0])
		default:
			h.inverseLong(&block, in, &h.windows[g.window])
		}
		odd := float32(1 - 2*(s&1)) // every other subband is upside down
		for i := 0; i < slots; i += 2 {
			out[s][i], out[s][i+1] = block[i]+ch.overlap[s][i], (block[i+1]+ch.overlap[s][i+1])*odd
		}
		ch.overlap[s] = [slots]float32(block[slots:])
	}
}

// interleave orders the lines of short bands by frequency and then by window.
func (ch *channel) interleave(l *layout) {
	byWindow := ch.spectrum
	for band := l.longBands; band < l.count; band += 3 {
		start, width := l.edges[band], l.edges[band+1]-l.edges[band]
		for window := range 3 {
			for i := range width {
				ch.spectrum[start+3*i+window] = byWindow[start+window*width+i]
			}
		}
	}
}

// inverseLong is an inverse MDCT, which is a DCT-IV unfolded.
func (h *hybrid) inverseLong(out *[2 * slots]float32, in *[slots]float32, window *[2 * slots]float32) {
	const half = slots / 2
	for i := range half {
		rising, falling := &h.cosines[half+i], &h.cosines[i]
		var a, b, c, d float32 // four sums, so that none waits for another
		for k := 0; k < slots; k += 2 {
			a, b = a+float32(in[k]*rising[k]), b+float32(in[k+1]*rising[k+1])
			c, d = c+float32(in[k]*falling[k]), d+float32(in[k+1]*falling[k+1])
		}
		out[i], out[17-i] = (a+b)*window[i], -(a+b)*window[17-i]
		out[26-i], out[27+i] = -(c+d)*window[26-i], -(c+d)*window[27+i]
	}
}

func (h *hybrid) inverseShort(out *[2 * slots]float32, in *[slots]float32) {
	for window := range 3 {
		for i := range h.short {
			var sum float32
			for k, weight := range &h.short[i] {
				sum += float32(in[3*k+window] * weight)
			}
			out[6+6*window+i] += sum
		}
	}
}
