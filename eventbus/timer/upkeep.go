package timer

// A burst's memory goes back from the last page down, a little in each Advance.
// The timers that are left on a page move to earlier ones, and leave word of where.

import (
	"math/bits"
	"slices"
	"time"

	"github.com/framerail/framerail/internal/reuse"
)

const (
	// Memory is given back when a whole window has not needed a quarter of it.
	upkeepWindow = 5 * time.Second

	pagesAlwaysKept = 2

	// One Advance's share of the work, counted in timers moved.
	upkeepBudget = 512
	costOfPage   = 8

	upkeepPause = time.Millisecond // between shares, for an owner with nothing due
)

// forward says where a timer went.
type forward struct {
	serial uint64
	index  uint32
}

type upkeep struct {
	windowEnd           time.Duration
	mostTimers, mostDue int // in this window

	shrinking bool
	keepPages int

	forwards [][]forward // by the page that was left
	unpruned int         // the lists before this one are still to be pruned in this window
}

func (u *upkeep) destination(index uint32, serial uint64) (uint32, bool) {
	if page := int(index / pageSize); page < len(u.forwards) {
		for _, f := range u.forwards[page] {
			if f.serial == serial {
				return f.index, true
			}
		}
	}
	return 0, false
}

func (u *upkeep) busy() bool { return u.shrinking || u.unpruned > 0 }

func (c *core) nextUpkeep() time.Duration {
	switch u := &c.upkeep; {
	case u.busy():
		return later(c.now, upkeepPause)
	case len(c.states) > pagesAlwaysKept || len(u.forwards) > 0:
		return u.windowEnd
	default:
		return never
	}
}

// tidy does one share of the upkeep. No timer may be listed or firing.
func (c *core) tidy() {
	switch u := &c.upkeep; {
	case u.shrinking:
		c.shrink()
	case u.unpruned > 0:
		c.prune()
	default:
		c.endWindow()
	}
}

func (c *core) endWindow() {
	u := &c.upkeep
	timers := max(u.mostTimers, c.running())
	u.keepPages = 2*timers/pageSize + pagesAlwaysKept
	u.shrinking, u.unpruned = len(c.states) > 2*u.keepPages-pagesAlwaysKept, len(u.forwards)
	if room := cap(c.agenda.sorted); room > 4*u.mostDue && !reuse.Small[entry](room) {
		c.agenda, c.tree.visits = agenda{}, nil
	}
	u.windowEnd, u.mostTimers, u.mostDue = later(c.now, upkeepWindow), c.running(), 0
}

func (c *core) shrink() {
	u := &c.upkeep
	// Laps stay within the pages that are kept, even if a new burst has begun.
	u.keepPages = max(u.keepPages, 2*c.running()/pageSize+pagesAlwaysKept)
	c.settle()
	c.free.restart()
	pages := len(c.states)
	for work := 0; pages > u.keepPages && work < upkeepBudget; {
		pages--
		work += costOfPage + c.evacuate(pages)
	}
	u.shrinking = pages > u.keepPages
	c.states, c.serials, c.times = truncate(c.states, pages), truncate(c.serials, pages), truncate(c.times, pages)
	c.free.words = truncate(c.free.words, pages*wordsPerPage)
	c.tree.resize(pages)
	c.values.pages = truncate(c.values.pages, pages)
}

// evacuate moves a page's timers to free slots, and counts them.
func (c *core) evacuate(page int) (moved int) {
	u := &c.upkeep
	for word := page * wordsPerPage; word < (page+1)*wordsPerPage; word++ {
		for used := ^c.free.words[word]; used != 0; used &= used - 1 {
			if missing := page + 1 - len(u.forwards); missing > 0 {
				u.forwards = append(u.forwards, make([][]forward, missing)...)
			}
			u.forwards[page] = append(u.forwards[page], c.move(uint32(word*wordBits+bits.TrailingZeros64(used))))
			moved++
		}
	}
	return moved
}

func (c *core) move(from uint32) forward {
	if c.free.atHand == 0 {
		c.refill()
	}
	to, s, serial := c.free.first+c.free.place, *c.states.at(from), *c.serials.at(from)
	c.free.skip()
	*c.states.at(to), *c.serials.at(to) = c.hand.began|s&flags, serial
	if s&hasTimes != 0 {
		*c.timesOf(to) = *c.times.at(from)
	}
	c.tree.set(to, *c.tree.leaf(from))
	c.values.move(from, to)
	return forward{serial, to}
}

// prune drops the forwards of timers that have ended.
func (c *core) prune() {
	u := &c.upkeep
	for work := 0; u.unpruned > 0 && work < upkeepBudget; {
		u.unpruned--
		list := u.forwards[u.unpruned]
		work += 1 + len(list)
		kept := slices.DeleteFunc(list, func(f forward) bool {
			_, s := c.find(id{serial: f.serial, index: f.index})
			return s == nil || *s&alive == 0
		})
		u.forwards[u.unpruned] = truncate(kept, len(kept))
		if len(kept) == 0 && u.unpruned == len(u.forwards)-1 {
			u.forwards = truncate(u.forwards, u.unpruned)
		}
	}
}
