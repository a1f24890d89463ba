package vorbis

// The layouts of a residue's vectors.
const (
	strided = iota // across their partition
	packed         // one after another
	woven          // packed, with all channels interleaved as one
)

const passes = 8

// A residue is cut into partitions. Each has a class, which names a codebook for each of several passes that add up.
type residue struct {
	layout           int
	begin, end, size int
	classifier       *codebook
	classes          [][passes]*codebook
	passes           int // that any class uses
}

func (r *residue) setup(in *setupReader, books []codebook) {
	r.layout, r.begin, r.end, r.size = in.index(16, woven+1), in.read(24), in.read(24), in.read(24)+1
	r.classes = make([][passes]*codebook, in.read(6)+1)
	r.classifier = &books[in.index(8, len(books))]
	in.require(r.classifier.dimensions > 0)
	used := make([]int, len(r.classes))
	for i := range used {
		used[i] = in.read(3)
		used[i] |= in.read(5*in.read(1)) << 3
		r.passes = max(r.passes, width(used[i]), 1)
	}
	for i := range r.classes {
		for pass := range passes {
			if used[i]>>pass&1 == 1 {
				r.classes[i][pass] = &books[in.index(8, len(books))]
				in.require(r.classes[i][pass].vectors != nil)
			}
		}
	}
}

// readResidues fills the spectra of one submap's channels.
func (d *Decoder) readResidues(m *mode, submap, lines int) {
	r, coded := m.submaps[submap].residue, false
	d.vectors = d.vectors[:0]
	for c := range d.channels {
		if ch := &d.channels[c]; m.submapOf[c] == submap && (ch.coded || r.layout == woven) {
			d.vectors, coded = append(d.vectors, ch.spectrum[:lines]), coded || ch.coded
		}
	}
	switch count := len(d.vectors); {
	case !coded:
	case r.layout != woven || count == 1:
		r.read(&d.in, d.vectors, d.classes)
	default:
		all := d.woven[:lines*count]
		clear(all)
		r.read(&d.in, [][]float32{all}, d.classes)
		for c, vector := range d.vectors {
			for i := range vector {
				vector[i] = all[i*count+c]
			}
		}
	}
}

// read stops at the end of the packet, which an encoder may bring early to save bits.
func (r *residue) read(in *reader, vectors [][]float32, classes []uint8) {
	partitions, group := (min(r.end, len(vectors[0]))-r.begin)/r.size, r.classifier.dimensions
	for pass := range r.passes {
		for p := range partitions {
			if pass == 0 && p%group == 0 {
				for v := range vectors {
					digits := r.classifier.entry(in)
					if digits < 0 {
						return
					}
					for i := p + group - 1; i >= p; i, digits = i-1, digits/len(r.classes) {
						if i < partitions {
							classes[v*partitions+i] = uint8(digits % len(r.classes))
						}
					}
				}
			}
			for v, vector := range vectors {
				book := r.classes[classes[v*partitions+p]][pass]
				if book != nil && !book.add(in, vector[r.begin+p*r.size:][:r.size], r.layout == strided) {
					return
				}
			}
		}
	}
}

// add reads vectors into a partition, and reports whether the packet had them all.
func (b *codebook) add(in *reader, partition []float32, strided bool) bool {
	end, step, stride := len(partition), b.dimensions, 1
	if strided {
		end, step, stride = len(partition)/b.dimensions, 1, len(partition)/b.dimensions
	}
	for start := 0; start < end; start += step {
		entry := b.entry(in)
		if entry < 0 {
			return false
		}
		at := start
		for _, x := range b.vectors[entry*b.dimensions:][:b.dimensions] {
			if uint(at) < uint(len(partition)) {
				partition[at] += x
			}
			at += stride
		}
	}
	return true
}
