/*
 * The protocol of loop.go: an owner and its helpers run two chains, of LOOPS loops and
 * then of one, each loop of CHUNKS chunks in two shares.
 *
 * spin checks that each chunk runs once, that none runs before the whole of the loop
 * before it, that a chain returns only when all have run, and that the owner is never left
 * asleep. A helper may act on an old header, and leave whenever it has nothing to report.
 * With -DGROUPS reports add up in two levels, as they do beyond 8 shares.
 * -DNO_HEADER_CHECK, -DNO_OWNER_WAKE and -DLATE_RESET plant faults.
 */
#ifndef HELPERS
#define HELPERS 1
#endif
#ifndef LOOPS
#define LOOPS 2
#endif
#ifndef CHUNKS
#define CHUNKS 3
#endif

#define LAST(h)  (h >= LOOPS)
#define START(s) (CHUNKS * (s) / 2)

byte header;              /* the generation */
byte wordOf[2], taken[2]; /* a share's word: its generation, and the chunks taken */
byte group[2], done;
bool asleep;
byte runs[CHUNKS], total;

inline open() {
#ifdef LATE_RESET
	header++;
	done = 0
#else
	done = 0;
	header++
#endif
}

inline report() {
#ifdef GROUPS
	atomic { group[share] = group[share] + mine; whole = group[share] == START(share + 1) - START(share) }
	if
	:: whole -> group[share] = 0; mine = START(share + 1) - START(share)
	:: else -> mine = 0
	fi;
#endif
	atomic { done = done + mine; whole = mine > 0 && done == CHUNKS; mine = 0 }
	if
	:: whole ->
		if
		:: !LAST(seen) -> open()
		:: else
		fi;
#ifndef NO_OWNER_WAKE
		asleep = false;
#endif
		whole = false
	:: else
	fi
}

inline take(mayLeave) {
	do
	:: mayLeave -> break
	:: atomic { oldWord = wordOf[share]; oldTaken = taken[share] }
		if
		:: oldWord == seen -> from = oldTaken
#ifndef NO_HEADER_CHECK
		:: oldWord != seen && header != seen -> break
		:: oldWord != seen && header == seen -> from = 0
#else
		:: oldWord != seen -> from = 0
#endif
		fi;
		if
		:: START(share) + from == START(share + 1) -> break
		:: else
		fi;
		if
		:: atomic { wordOf[share] == oldWord && taken[share] == oldTaken -> wordOf[share] = seen; taken[share] = from + 1 }
			atomic {
				assert(runs[START(share) + from] == seen - 1 && total >= (seen - 1) * CHUNKS);
				runs[START(share) + from]++; total++; mine++
			}
		:: wordOf[share] != oldWord || taken[share] != oldTaken
		fi
	od;
	atomic { oldWord = 0; oldTaken = 0; from = 0 }
	if
	:: mine > 0 -> report()
	:: else
	fi
}

#define FINISHED (LAST(seen) && done == CHUNKS)

active proctype owner() {
	byte seen, share, oldWord, oldTaken, from, mine;
	bool whole;
	do
	:: seen == LOOPS + 1 -> break
	:: else ->
		open();
		do
		:: seen = header;
			for (share : 0 .. 1) { take(false) }
			asleep = true;
			if
			:: FINISHED -> asleep = false; break
			:: !FINISHED ->
				if
				:: header != seen -> asleep = false
				:: else
				fi
			fi;
			!asleep
		od;
		assert(total == seen * CHUNKS)
	od
}

active [HELPERS] proctype helper() {
	byte seen, share, oldWord, oldTaken, from, mine;
	bool whole;
end:	do
	:: atomic { header != seen -> seen = header }
		share = 1; take(true);
		share = 0; take(true)
	od
}
