/*
 * The protocol of tickets.go, worker.go and park/parker.go: thread 0 and the
 * workers run frames of a diamond whose last task is for thread 0 only.
 *
 *   0 -> 1 -> 3        spin checks that no task runs twice or before its
 *   0 -> 2 -> 3        dependencies, that the barrier opens only when all are
 *                      done, and that nobody is left asleep.
 *
 * Each statement is one atomic operation. A thread may stall or sleep at any
 * point, a post may be dropped, and wake-ups of workers may be left out, since
 * progress must not depend on them. -DNO_RECHECK and -DNO_BARRIER_WAKE plant
 * faults, to show that the check can fail.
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
bool asleep[THREADS], closed;
chan queue[THREADS] = [1] of { byte };

inline find() {
	for (task : 0 .. TASKS - 1) {
		if
		:: READY(task) -> break
		:: else
		fi
	}
}

inline work() {
	do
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
			state[task] = DONE(epoch);
			unreported++;
			if
			:: asleep[(me + 1) % THREADS] = false
			:: skip
			fi
		:: state[task] != DONE(epoch - 1)
		fi
	od
}

inline park(wanted) {
	asleep[me] = true;
#ifndef NO_RECHECK
	find();
	if
	:: task < TASKS || wanted -> asleep[me] = false
	:: else
	fi;
#endif
	!asleep[me]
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
			asleep[other] = false
		}
		do
		:: work();
			atomic { owed = owed - unreported; unreported = 0 }
			if
			:: finished == owed -> break
			:: else -> park(finished == owed)
			fi
		od;
		assert(runs[0] == frame && runs[1] == frame && runs[2] == frame && runs[3] == frame)
	od;
	closed = true;
	for (other : 1 .. THREADS - 1) {
		asleep[other] = false
	}
}

active [THREADS - 1] proctype worker() {
	byte me = _pid, epoch, task, unreported;
	do
	:: closed -> break
	:: else ->
		if
		:: nempty(queue[me]) -> queue[me]?epoch
		:: empty(queue[me])
		fi;
		work();
		if
		:: unreported > 0 ->
			atomic { finished = finished + unreported; unreported = 0 }
#ifndef NO_BARRIER_WAKE
			asleep[0] = false
#endif
		:: else -> park(len(queue[me]) > 0 || closed)
		fi
	od
}
