/*
 * The protocol of tickets.go, crew.go and park/parker.go: thread 0 and its helpers
 * run frames of a diamond whose last task is for thread 0 only.
 *
 *   0 -> 1 -> 3        spin checks that no task runs twice or before its
 *   0 -> 2 -> 3        dependencies, that the barrier opens only when all are
 *                      done, that a role has one holder, and that thread 0 is
 *                      never left asleep.
 *
 * Each statement is one atomic operation. A helper may come late or never, and leave
 * whenever it holds no ticket, and a post may be dropped, since progress must depend on
 * none of that. -DNO_RECHECK, -DNO_BARRIER_WAKE and -DNO_TAKE plant faults, to show
 * that the check can fail.
 */
#ifndef THREADS
#define THREADS 2
#endif
#ifndef FRAMES
#define FRAMES 2
#endif
#define TASKS 4

#define CLAIMED(e) (2 * (e))
#define DONE(e)    (2 * (e) + 1)
#define AFTER(t, e) (t == 0 || t < 3 && state[0] >= DONE(e) || state[1] >= DONE(e) && state[2] >= DONE(e))
#define READY(t)   (state[t] < CLAIMED(epoch) && AFTER(t, epoch) && (t != 3 || me == 0))

byte state[TASKS] = DONE(0);
byte runs[TASKS];
byte finished, frame;
bool asleep;
bool vacant[THREADS] = true;
byte sent[THREADS]; /* goroutines that have the role, or are on their way to it */
chan queue[THREADS] = [1] of { byte };

inline find() {
	for (task : 0 .. TASKS - 1) {
		if
		:: READY(task) -> break
		:: else
		fi
	}
}

inline call(id) {
	atomic {
		if
#ifdef NO_TAKE
		:: vacant[id] -> sent[id]++
#else
		:: vacant[id] -> vacant[id] = false; sent[id]++
#endif
		:: else
		fi;
		assert(sent[id] <= 1)
	}
}

inline work() {
	do
	:: me != 0 -> break /* recalled */
	:: find();
		if
		:: task == TASKS -> break
		:: else
		fi;
		if
		:: atomic { state[task] == DONE(epoch - 1) -> state[task] = CLAIMED(epoch) };
			atomic {
				assert(epoch == frame && AFTER(task, epoch) && runs[task] == frame - 1);
				runs[task]++
			}
			atomic { state[task] = DONE(epoch); unreported++; task = 0 }
		:: state[task] != DONE(epoch - 1)
		fi
	od;
	task = 0
}

active proctype leader() {
	byte me = 0, epoch, task, unreported, owed, other;
	do
	:: epoch == FRAMES -> break
	:: else ->
		atomic { epoch++; frame++; owed = owed + TASKS }
		for (other : 1 .. THREADS - 1) {
			if
			:: nfull(queue[other]) -> queue[other]!epoch
			:: full(queue[other])
			fi;
			call(other)
		}
		do
		:: work();
			atomic { owed = owed - unreported; unreported = 0 }
			if
			:: finished == owed -> break
			:: else ->
				asleep = true;
#ifndef NO_RECHECK
				find();
				if
				:: task < TASKS || finished == owed -> asleep = false
				:: else
				fi;
#endif
				!asleep
			fi
		od;
		assert(runs[0] == frame && runs[1] == frame && runs[2] == frame && runs[3] == frame)
	od
}

/* One process stands for all the goroutines that have a helper's role in turn. */
active [THREADS - 1] proctype helper() {
	byte me = _pid, epoch, task, unreported;
end:	do
	:: sent[me] > 0 ->
		if
		:: nempty(queue[me]) -> queue[me]?epoch
		:: empty(queue[me])
		fi;
		work();
		if
		:: unreported > 0 ->
			atomic { finished = finished + unreported; unreported = 0 }
#ifndef NO_BARRIER_WAKE
			asleep = false
#endif
		:: else
		fi;
		atomic { sent[me]--; vacant[me] = true }
		if
		:: call(me)
		:: skip
		fi
	od
}
