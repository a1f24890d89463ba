// The cache of shaped paragraphs.
//
// A shard has two generations. New paragraphs go in the young one, and so do
// those found in the old one. When the young one is full it becomes the old one,
// and the memory of the old one is used again. So text that is in use stays, and
// text that changes in every frame, such as a clock, allocates nothing either.
//
// Invariant: a generation's slices are read and written only under its shard's lock.

package typeset

import (
	"hash/maphash"
	"math"
	"sync"

	"github.com/framerail/framerail/render/internal/glyph"
)

const (
	shardCount = 8 // so that threads which record text seldom wait for each other

	// generationBudget is the most that a generation takes in, counted in glyphs of 16 bytes.
	generationBudget = 32 << 10
	entryCost        = 4
)

var seed = maphash.MakeSeed()

type shard struct {
	mu         sync.Mutex
	young, old generation
}

type generation struct {
	entries map[uint64]entry
	text    []byte // each entry's language, then its paragraph
	lines   []line
	glyphs  []glyph.Placed
}

type span struct{ lo, hi int32 }

type entry struct {
	wrap                          float32
	language, text, lines, glyphs span
}

func add[T any](to *[]T, items ...T) span {
	*to = append(*to, items...)
	return span{int32(len(*to) - len(items)), int32(len(*to))}
}

func (g *generation) addText(text string) span {
	g.text = append(g.text, text...)
	return span{int32(len(g.text) - len(text)), int32(len(g.text))}
}

func (g *generation) find(hash uint64, text string, o Options) (lines []line, glyphs []glyph.Placed, ok bool) {
	e, ok := g.entries[hash]
	if !ok || e.wrap != o.Wrap || string(g.text[e.text.lo:e.text.hi]) != text || string(g.text[e.language.lo:e.language.hi]) != o.Language {
		return nil, nil, false
	}
	return g.lines[e.lines.lo:e.lines.hi], g.glyphs[e.glyphs.lo:e.glyphs.hi], true
}

func (g *generation) store(hash uint64, text string, o Options, lines []line, glyphs []glyph.Placed) {
	if g.entries == nil {
		g.entries = map[uint64]entry{}
	}
	g.entries[hash] = entry{o.Wrap, g.addText(o.Language), g.addText(text), add(&g.lines, lines...), add(&g.glyphs, glyphs...)}
}

func (g *generation) cost() int {
	return entryCost*len(g.entries) + len(g.text)/16 + len(g.lines) + len(g.glyphs)
}

// age starts a new generation if the young one is full.
func (s *shard) age() {
	if s.young.cost() <= generationBudget {
		return
	}
	g := s.old
	if g.cost() > 2*generationBudget { // it held one vast paragraph
		g = generation{}
	}
	clear(g.entries)
	s.young, s.old = generation{g.entries, g.text[:0], g.lines[:0], g.glyphs[:0]}, s.young
}

// lookUp lends the lines and glyphs of a paragraph to use.
func (f *Font) lookUp(text string, o Options, use func([]line, []glyph.Placed)) {
	hash := maphash.String(seed, text) + uint64(math.Float32bits(o.Wrap))
	if o.Language != "" {
		hash += maphash.String(seed, o.Language) << 1
	}
	s := &f.shards[hash>>32%shardCount]
	s.mu.Lock()
	lines, glyphs, found := s.young.find(hash, text, o)
	if !found {
		if lines, glyphs, found = s.old.find(hash, text, o); found {
			s.young.store(hash, text, o, lines, glyphs)
		}
	}
	if found {
		use(lines, glyphs)
		s.age()
	}
	s.mu.Unlock()
	if found {
		return
	}

	shaper := f.borrowShaper()
	lines, glyphs = shaper.paragraph(text, o)
	use(lines, glyphs)
	s.mu.Lock()
	s.young.store(hash, text, o, lines, glyphs)
	s.age()
	s.mu.Unlock()
	f.returnShaper(shaper)
}
