/*
 * The protocol of queue.go and worker.go: workers lead the frames of some pools. With -DSTOP
 * the first pool is interrupted, and with -DLOSE_ONE an idle worker may lose its CPU for good.
 *
 * spin checks that a pool's frames never overlap, that each Lead returns once, and that no
 * frame is left waiting while every worker sleeps. Time is a flag that a queued job is due.
 * A watcher wakes by itself only for a job that it saw as it set its alarm. -DNO_ALERT,
 * -DNO_SECOND_LOOK, -DNO_FLAG and -DONE_WATCHER plant faults.
 */
#ifndef WORKERS
#define WORKERS 2
#endif
#ifndef JOBS
#define JOBS 2
#endif
#ifdef ONE_WATCHER
#define POSTS 1
#else
#define POSTS 2
#endif
#define FRAMES (3 - JOBS)
#define NOBODY 9

bool queued[JOBS], interrupted[JOBS], stopping, lost;
byte running[JOBS], frames[JOBS], back[JOBS];
bool available[WORKERS], alarmed[WORKERS];
byte watcher[2] = NOBODY;

#define ANY (queued[0] || queued[JOBS - 1])
#ifdef STOP
/* Pool 0 runs until it is stopped, and its second frame is far off. */
#define DUE(j) (queued[j] && (j != 0 || frames[0] == 0))
#else
#define DUE(j) queued[j]
#endif

inline rouse() {
	for (i : 0 .. WORKERS - 1) {
		if
		:: atomic { available[i] -> available[i] = false }; break
		:: !available[i]
		fi
	}
	i = 0
}

inline submit(alone) {
	atomic {
		if
		:: interrupted[job] -> interrupted[job] = false; back[job]++
		:: else -> queued[job] = true
		fi
	}
#ifndef NO_ALERT
	for (i : 0 .. POSTS - 1) {
		other = watcher[i];
		if
		:: other != NOBODY ->
			watched = true;
			atomic { available[other] = available[other] && alarmed[other] }
		:: else
		fi
	}
	if
	:: alone && !watched -> rouse()
	:: else
	fi;
#endif
	atomic { i = 0; other = 0; watched = false }
}

active [WORKERS] proctype worker() {
	byte me = _pid, job, post, i, other;
	bool watched;
	do
	:: atomic { DUE(0) || DUE(JOBS - 1) -> job = (DUE(0) -> 0 : JOBS - 1); queued[job] = false }
		if
		:: ANY && watcher[0] == NOBODY && watcher[1] == NOBODY -> rouse()
		:: else
		fi;
		atomic { running[job]++; assert(running[job] == 1 && back[job] == 0) }
		atomic { running[job]--; frames[job]++ }
		if
		:: job == 0 && stopping || frames[job] == FRAMES -> back[job]++
		:: else -> submit(false)
		fi;
		job = 0
	:: !DUE(0) && !DUE(JOBS - 1) ->
#ifdef NO_SECOND_LOOK
		watched = ANY;
#endif
		alarmed[me] = false;
		available[me] = true;
		for (post : 0 .. POSTS - 1) {
			if
			:: atomic { watcher[post] == NOBODY -> watcher[post] = me }; break
			:: watcher[post] != NOBODY
			fi
		}
#ifdef NO_SECOND_LOOK
		alarmed[me] = post < POSTS && watched;
#else
		alarmed[me] = post < POSTS && (DUE(0) || DUE(JOBS - 1));
#endif
end:		if
		:: !available[me] || alarmed[me]
#ifdef LOSE_ONE
		:: atomic { !lost && (watcher[POSTS - 1] != NOBODY && watcher[0] != NOBODY) -> lost = true }
endlost:		false
#endif
		fi;
		available[me] = false;
		if
		:: post < POSTS -> watcher[post] = NOBODY
		:: else
		fi;
		atomic { post = 0; watched = false }
	od
}

active [JOBS] proctype lead() {
	byte job = _pid - WORKERS, i, other;
	bool watched;
	submit(true);
	back[job] > 0;
	assert(back[job] == 1 && !queued[job] && running[job] == 0)
}

#ifdef STOP
active proctype stop() {
	stopping = true;
	atomic {
		if
		:: queued[0] -> queued[0] = false; back[0]++
#ifndef NO_FLAG
		:: else -> interrupted[0] = true
#else
		:: else
#endif
		fi
	}
}
#endif
