package pool

// Invariants, modelled in testdata/loop.pml:
//   - A thread has at most one loop open. Its chunks are split into one share
//     for each thread, always the same way, so that a chunk's data stays in one
//     cache from loop to loop. A thread that has finished its share takes from others.
//   - A share's word holds the loop's generation and how many chunks are taken.
//     A word from another generation means none, so opening a loop leaves the shares alone.
//   - A helper reads the body only after it has taken chunks, and the loop stays
//     open until it has reported them.
//   - Reports add up in a tree. In a chain of loops, the thread whose report completes one
//     opens the next, so no thread waits for the owner in between.
//   - The owner sleeps only when no chunk is left to take, and whoever completes a loop
//     wakes it. So a chain ends even if every helper leaves.

import (
	"math"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	maxShares   = 64
	generations = 1 << 25

	// MaxChunks is the most chunks that a loop can share.
	MaxChunks = math.MaxInt32

	// A thread takes this part of what is left of a share: few claims for many
	// small chunks, and single chunks near the end, where balance is decided.
	takeOneIn = 6

	// This many loops in a row too short to share make a stage's loops serial.
	cheapLoops = 3
)

// Body is the work of a loop.
type Body interface {
	// Spread is called on the loop's own thread, before chunks stop running in order.
	// It returns the address of what RunChunks reads first.
	Spread() unsafe.Pointer
	// RunChunks runs chunks lo to hi-1 on t. It must not panic.
	RunChunks(lo, hi int, t *Thread)
}

// Chain is a Body that has more loops to follow the first.
type Chain interface {
	Body
	// Advance moves on to the next loop, and returns its chunks, at most MaxChunks, and whether
	// it is the last. It is called when every chunk of a loop that was not the last is done,
	// on any thread. It must not panic.
	Advance() (chunks int, last bool)
}

// History is what the pool has learned of one stage's loops.
type History struct{ cheap int }

// loopHeader packs a loop's generation (25 bits), whether it is the last of its chain (1),
// its shares (7) and its chunks (31).
type loopHeader uint64

func (h loopHeader) generation() uint64 { return uint64(h >> 39) }
func (h loopHeader) last() bool         { return h>>38&1 != 0 }
func (h loopHeader) shares() int        { return int(h >> 31 & 127) }
func (h loopHeader) chunks() int        { return int(h & MaxChunks) }

// start returns the first chunk of a share.
func (h loopHeader) start(share int) int {
	return h.chunks() * min(share, h.shares()) / h.shares()
}

type loop struct {
	owner  *Thread
	shares []lineWord
	groups []lineWord // chunks done, by group of shares
	over   func() bool
	_      park.Pad
	header word
	lines  atomic.UnsafePointer // what the body reads first, for helpers to fetch while they claim
	body   Body
	chain  Chain
	first  int
	_      park.Pad
	done   word // chunks, of whole groups
	_      park.Pad
	seen   loopHeader // by the owner
	_      park.Pad
}

// claim is some chunks of one share.
type claim struct {
	loop          *loop
	header        loopHeader
	share, chunks int
}

func newLoop(t *Thread) *loop {
	shares := min(t.pool.size, maxShares)
	l := &loop{owner: t, shares: make([]lineWord, shares), groups: make([]lineWord, groupsOf(shares))}
	l.over = func() bool { return loopHeader(l.header.Load()) != l.seen || l.finished(l.seen) }
	return l
}

// For runs chunks 0 to chunks-1 of body, and shares them if that pays. Only a
// task that runs on t, or thread 0 between frames, may call it.
func (t *Thread) For(chunks int, history *History, body Body) {
	if first := t.runAlone(chunks, history, body); first < chunks {
		t.spread(first, chunks, history, body, nil)
	}
}

// ForChain is For for a chain, whose first loop has the given chunks and is not its last.
func (t *Thread) ForChain(chunks int, history *History, chain Chain) {
	for last := false; ; chunks, last = chain.Advance() {
		if last {
			t.For(chunks, history, chain)
			return
		}
		if first := t.runAlone(chunks, history, chain); first < chunks {
			t.spread(first, chunks, history, chain, chain)
			return
		}
	}
}

// runAlone runs as much of a loop as is not worth sharing, and returns the first chunk that is.
func (t *Thread) runAlone(chunks int, history *History, body Body) int {
	switch p := t.pool; {
	case chunks <= 1 || chunks > MaxChunks || p.width == 1 && !p.shuffled:
		body.RunChunks(0, chunks, t)
		return chunks
	case history.cheap >= cheapLoops || p.wary:
		return t.probe(chunks, body)
	}
	return 0
}

// learn notes how long a thread took over its own chunks of a loop. The loop's whole
// time would count the hand-off as work, and so as a reason to hand off again.
func (h *History) learn(took time.Duration, own, chunks int, handOff time.Duration) {
	if h.cheap++; own == 0 || float64(took)*float64(chunks)/float64(own) > float64(2*handOff) {
		h.cheap = 0
	}
}

// probe runs a loop that is thought to be cheap, and returns the chunk at which
// it proved not to be.
func (t *Thread) probe(chunks int, body Body) int {
	start := clock.Now()
	for done, next := 0, 1; ; done, next = next, min(8*next, chunks) {
		body.RunChunks(done, next, t)
		if next == chunks {
			return chunks
		}
		// The clock's own cost must not be multiplied by the chunks to come.
		each := float64(clock.Now()-start-sampleCost()) / float64(next)
		if each*float64(chunks-next) > float64(2*t.pool.loopHandOff) {
			return next
		}
	}
}

// spread shares chunks first to end-1, and then the rest of the chain, if there is one.
func (t *Thread) spread(first, end int, history *History, body Body, chain Chain) {
	p := t.pool
	p.muster()
	l := t.loop
	if lines := body.Spread(); lines != l.lines.Load() {
		l.lines.Store(lines)
	}
	if t.ID == 0 {
		p.engage()
	}
	p.looping.add(t.ID)
	park.PrefetchForWrite(unsafe.Pointer(&l.shares[t.ID%min(p.width, end-first, maxShares)]))
	l.body, l.chain, l.first = body, chain, first
	header := l.open(end-first, chain == nil)
	defer t.finishLoop() // also if a chunk calls runtime.Goexit
	if !p.sampling && history.cheap < cheapLoops {
		t.takeChunks(l, header, t.ID%header.shares())
		return
	}
	start := clock.Now()
	t.takeChunks(l, header, t.ID%header.shares())
	history.learn(clock.Now()-start-sampleCost(), t.taken.chunks, end-first, p.loopHandOff)
}

// open starts a loop. The one before it is complete, so nobody else is writing.
func (l *loop) open(chunks int, last bool) loopHeader {
	p := l.owner.pool
	generation := loopHeader(l.header.Load()).generation() + 1
	if generation == generations {
		generation = 1
		l.header.Store(0)
		for i := range l.shares {
			l.shares[i].Store(0)
		}
	}
	header := loopHeader(generation<<39 | uint64(min(p.width, chunks, maxShares))<<31 | uint64(chunks))
	if last {
		header |= 1 << 38
	}
	// Once the header is out, this thread may be all that is left of the frame.
	threads := min(p.width, chunks)
	publish(&l.done, 0)
	l.header.Store(uint64(header))
	p.leader.Sleeper.Unpark()
	p.callUpTo(threads)
	return header
}

func (l *loop) finished(h loopHeader) bool { return h.last() && l.done.Load() == uint64(h.chunks()) }

// finishLoop is the owner's part in the rest of a chain. It takes what no helper has started,
// and waits for the rest.
func (t *Thread) finishLoop() {
	l, returned := t.loop, false
	defer func() {
		if !returned { // a chunk called runtime.Goexit
			t.finishLoop()
		}
	}()
	l.seen = t.taken.header
	t.reportChunks()
	for t.turns = 0; !l.finished(l.seen); {
		if header := loopHeader(l.header.Load()); header != l.seen {
			l.seen, t.turns = header, 0
			t.takeFrom(l, header, 0, 0)
		} else if t.turns == stealEvery {
			// A look at another's share slows its next claim, so it was worth waiting a moment.
			t.takeFrom(l, header, 0, neighbours)
		} else {
			t.takeFromAfar(l, header)
		}
		if !t.spin() {
			t.takeFrom(l, l.seen, 0, maxShares)
			t.Sleeper.Park(clock.Never, l.over)
		}
	}
	returned = true
}

// helpLoops works on other threads' open loops.
func (t *Thread) helpLoops() (helped bool) {
	for id := range t.pool.looping.all() {
		l := t.pool.threads[id].loop
		if header := loopHeader(l.header.Load()); header != t.loopsSeen[id] && id != t.ID {
			t.loopsSeen[id] = header
			park.Prefetch(l.lines.Load())
			helped = t.takeFrom(l, header, 0, 0) || helped
			if !l.soonOver(header) {
				helped = t.takeFrom(l, header, 0, neighbours) || helped
			}
		} else if id != t.ID {
			helped = t.takeFromAfar(l, header) || helped
		}
	}
	return helped
}

// soonOver reports whether another loop opens within a moment. A look at another's share
// slows its next claim, so it is worth waiting that long first.
func (l *loop) soonOver(header loopHeader) bool {
	for range stealEvery {
		if loopHeader(l.header.Load()) != header {
			return true
		}
		park.Relax()
	}
	return false
}

// loopOffers reports whether any loop has chunks left in a thread's share.
func (p *Pool) loopOffers(id int) bool {
	for owner := range p.looping.all() {
		l := p.threads[owner].loop
		if header := loopHeader(l.header.Load()); header.shares() > 0 {
			share := id % header.shares()
			if taken := l.shares[share].Load(); taken>>32 != header.generation() || header.start(share)+int(uint32(taken)) < header.start(share+1) {
				return true
			}
		}
	}
	return false
}

// takeFromAfar tries one distant share now and then.
func (t *Thread) takeFromAfar(l *loop, header loopHeader) (took bool) {
	far := t.far()
	return far != 0 && t.turns%farEvery == 0 && far < header.shares() && !l.finished(header) && t.takeFrom(l, header, far, 0)
}

// takeFrom empties shares, from the one at the given distance from t's own,
// until more than reach in a row were empty already.
func (t *Thread) takeFrom(l *loop, header loopHeader, first, reach int) (took bool) {
	for i, empty := first, 0; i < header.shares() && empty <= reach; i++ {
		t.takeChunks(l, header, (t.ID+i)%header.shares())
		if empty++; t.taken.chunks > 0 {
			took, empty = true, 1
		}
		t.reportChunks()
	}
	return took
}

// takeChunks runs chunks of one share until none is left.
func (t *Thread) takeChunks(l *loop, header loopHeader, share int) {
	lo, hi, taken := header.start(share), header.start(share+1), &l.shares[share]
	t.taken = claim{loop: l, header: header, share: share}
	for {
		if l.owner != t && t.recalled() {
			t.loopsSeen[l.owner.ID] = 0 // for whoever has the role next
			return
		}
		seen, from := taken.Load(), lo
		if seen>>32 == header.generation() {
			from += int(uint32(seen))
		} else if loopHeader(l.header.Load()) != header {
			return // the word may be a later loop's
		}
		if from == hi {
			return
		}
		to := from + max(1, (hi-from)/takeOneIn)
		if !taken.CompareAndSwap(seen, header.generation()<<32|uint64(to-lo)) {
			continue
		}
		t.taken.chunks += to - from
		if t.pool.shuffled && header.generation()%3 != 0 {
			from, to = header.chunks()-to, header.chunks()-from
		}
		l.body.RunChunks(l.first+from, l.first+to, t)
	}
}

// reportChunks adds t's chunks to their loop, and if that completes it moves the chain on.
func (t *Thread) reportChunks() {
	c := t.taken
	if c.chunks == 0 {
		return
	}
	t.taken.chunks = 0
	l, header, done := c.loop, c.header, uint64(c.chunks)
	if header.shares() > groupSize {
		group := c.share / groupSize
		whole := uint64(header.start((group+1)*groupSize) - header.start(group*groupSize))
		if l.groups[group].Add(done) != whole {
			return
		}
		publish(&l.groups[group].word, 0)
		done = whole
	}
	if l.done.Add(done) != uint64(header.chunks()) {
		return
	}
	defer l.owner.Sleeper.Unpark() // also if a lone chunk calls runtime.Goexit
	if !header.last() {
		l.advance(t)
	}
}

// advance opens the next loop of a chain. A loop of one chunk is not worth opening.
func (l *loop) advance(t *Thread) {
	chunks, last := 0, true
	defer func() { l.open(chunks, last) }() // if a chunk calls runtime.Goexit, an empty loop ends the chain
	l.first = 0
	for {
		next, final := l.chain.Advance()
		if next > 1 {
			chunks, last = next, final
			return
		}
		if l.body.RunChunks(0, next, t); final {
			return
		}
	}
}
