package layer3

// The kinds of block. A mixed one is long in its lowest subbands, and short above them.
const (
	longBlock = iota
	shortBlock
	mixedBlock
)

// shortWindow is the window of a short or mixed block. The others are the plain one, and those that lead to it and from it.
const shortWindow = 2

const maxBands = 39

// layout is the scale factor bands of one kind of block, in the order of their lines. A short band is there three times.
type layout struct {
	kind      int
	edges     [maxBands + 1]int
	count     int
	longBands int // which come first
}

func (l *layout) longLines() int { return l.edges[l.longBands] }

// window is which of a short block's three a band belongs to.
func (l *layout) window(band int) int { return (band - l.longBands) % 3 }

func layoutsFor(h Header) [3]layout {
	long, short := longEdges[h.Rate], shortEdges[h.Rate]
	build := func(kind, longBands, firstShort int) layout {
		l := layout{kind: kind, count: longBands, longBands: longBands}
		copy(l.edges[:], long[:longBands+1])
		for band := firstShort; band+1 < len(short); band++ {
			for range 3 {
				l.edges[l.count+1] = l.edges[l.count] + short[band+1] - short[band]
				l.count++
			}
		}
		return l
	}
	mixedLong := 6
	if h.mpeg1() {
		mixedLong = 8
	}
	return [3]layout{build(longBlock, len(long)-1, len(short)), build(shortBlock, 0, 0), build(mixedBlock, mixedLong, 3)}
}

type sideInfo struct {
	back     int    // how many bytes before the frame its data starts
	shared   [2]int // by channel, a bit for each group of scale factors that the second granule takes from the first
	granules [2][2]granule
}

// granule is the side information of one channel's granule.
type granule struct {
	bits        int // of scale factors and spectrum
	gain        int
	windowGains [3]int
	compression int
	emphasised  bool
	coarse      int // 1 if a scale factor's step is doubled
	window      int
	mixed       bool // the lowest subbands have the plain window, whatever the others have
	layout      *layout

	regionEnds [3]int // of the lines that are coded in pairs
	tables     [3]int
	quadTable  int
}

// readSide reports whether the side information is valid.
func (d *Decoder) readSide(s *sideInfo, raw []byte) bool {
	var padded [32 + 8]byte
	copy(padded[:], raw)
	in, h := bits{data: padded[:]}, &d.header
	if h.mpeg1() {
		s.back = in.read(9)
		in.at += 7 - 2*h.Channels // private bits
		for c := range h.Channels {
			s.shared[c] = in.read(4)
		}
	} else {
		s.back = in.read(8)
		in.at += h.Channels
	}
	for i := range h.Length() / lines {
		for c := range h.Channels {
			if !d.readGranule(&in, &s.granules[i][c]) {
				return false
			}
		}
	}
	return true
}

func (d *Decoder) readGranule(in *bits, g *granule) bool {
	g.bits = in.read(12)
	paired := 2 * in.read(9)
	g.gain = in.read(8)
	if d.header.mpeg1() {
		g.compression = in.read(4)
	} else {
		g.compression = in.read(9)
	}
	long := &d.layouts[longBlock]
	g.layout, g.regionEnds = long, [3]int{lines, lines, lines}
	switched := in.read(1) == 1
	if switched {
		g.window, g.regionEnds[0] = in.read(2), long.edges[8]
		mixed := in.read(1)
		if g.mixed = mixed == 1; g.window == shortWindow {
			g.layout, g.regionEnds[0] = &d.layouts[shortBlock+mixed], d.layouts[shortBlock].edges[9]
		}
		g.tables = [3]int{in.read(5), in.read(5)}
		g.windowGains = [3]int{in.read(3), in.read(3), in.read(3)}
	} else {
		g.tables = [3]int{in.read(5), in.read(5), in.read(5)}
		first := in.read(4) + 1
		g.regionEnds[0], g.regionEnds[1] = long.edges[first], long.edges[min(first+in.read(3)+1, long.count)]
	}
	for i, end := range g.regionEnds {
		g.regionEnds[i] = min(end, paired)
	}
	g.emphasised = d.header.mpeg1() && in.read(1) == 1
	g.coarse, g.quadTable = in.read(1), 32+in.read(1)
	return paired <= lines && switched == (g.window != 0)
}
