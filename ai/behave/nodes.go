package behave

import "time"

func leaf[A any](run step[A]) Node[A] { return Node[A]{func(*layout) step[A] { return run }} }

// Action runs a function, which gives the outcome.
func Action[A any](act func(*A, Tick) Status) Node[A] {
	return leaf(func(a *A, _ *turn, t Tick) Status { return act(a, t) })
}

// Do runs a function and succeeds.
func Do[A any](act func(*A, Tick)) Node[A] {
	return leaf(func(a *A, _ *turn, t Tick) Status {
		act(a, t)
		return Success
	})
}

// Condition succeeds if test is true, and otherwise fails.
func Condition[A any](test func(*A) bool) Node[A] {
	return leaf(func(a *A, _ *turn, _ Tick) Status {
		if test(a) {
			return Success
		}
		return Failure
	})
}

// Sequence runs its children in order until one fails. It resumes at a child that was Running.
func Sequence[A any](children ...Node[A]) Node[A] { return chain(Success, children) }

// Selector tries its children in order until one succeeds. It resumes at a child that was Running.
func Selector[A any](children ...Node[A]) Node[A] { return chain(Failure, children) }

func chain[A any](onward Status, children []Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		current, all := l.slot(), alternatives(l, children)
		return func(a *A, m *turn, t Tick) Status {
			first := max(int(m.slots[current]), 0)
			m.slots[current] = 0
			for i := first; i < len(all); i++ {
				status := all[i].run(a, m, t)
				if status == Running {
					m.slots[current] = int64(i)
				}
				if status != onward {
					return status
				}
			}
			return onward
		}
	}}
}

// Priority tries its children from the first on every turn, until one does not fail. That interrupts
// any later child, which will start afresh.
func Priority[A any](children ...Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		all := branches(l, children)
		end := l.progress
		return func(a *A, m *turn, t Tick) Status {
			for i := range all {
				if status := all[i].run(a, m, t); status != Failure {
					clear(m.slots[all[i].hi:end])
					return status
				}
			}
			return Failure
		}
	}}
}

// All runs its children side by side. It succeeds once each has, and fails as soon as one does,
// interrupting the rest.
func All[A any](children ...Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		done := l.progress // a slot for each child
		l.progress += len(children)
		all := branches(l, children)
		end := l.progress
		return func(a *A, m *turn, t Tick) Status {
			outcome := Success
			for i := 0; i < len(all) && outcome != Failure; i++ {
				if m.slots[done+i] != 0 {
					continue
				}
				if status := all[i].run(a, m, t); status == Success {
					m.slots[done+i] = 1
				} else {
					outcome = status
				}
			}
			if outcome != Running {
				clear(m.slots[done:end])
			}
			return outcome
		}
	}}
}

// While runs child as long as test, checked on every turn, is true. Otherwise it interrupts the
// child and fails.
func While[A any](test func(*A) bool, child Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		b := child.branch(l)
		return func(a *A, m *turn, t Tick) Status {
			if test(a) {
				return b.run(a, m, t)
			}
			b.abort(m)
			return Failure
		}
	}}
}

// Not swaps its child's Success and Failure.
func Not[A any](child Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		run := child.branch(l).run
		return func(a *A, m *turn, t Tick) Status {
			return [...]Status{Success: Failure, Failure: Success, Running: Running}[run(a, m, t)]
		}
	}}
}

// Optional succeeds even if its child fails.
func Optional[A any](child Node[A]) Node[A] { return Selector(child, Sequence[A]()) }

// Repeat runs child, at most once a turn, until it has succeeded the given number of times or fails.
// A negative number is no limit.
func Repeat[A any](times int, child Node[A]) Node[A] {
	if times == 0 {
		return Sequence[A]()
	}
	return Node[A]{func(l *layout) step[A] {
		count, run := l.slot(), child.branch(l).run
		return func(a *A, m *turn, t Tick) Status {
			status := run(a, m, t)
			if status == Success {
				if m.slots[count]++; m.slots[count] != int64(times) {
					status = Running
				}
			}
			if status != Running {
				m.slots[count] = 0
			}
			return status
		}
	}}
}

// Retry runs child, at most once a turn, until it succeeds or has failed the given number of times.
// A negative number is no limit.
func Retry[A any](times int, child Node[A]) Node[A] { return Not(Repeat(times, Not(child))) }

// Timeout interrupts child and fails on the first turn that comes d or more after the child started.
func Timeout[A any](d time.Duration, child Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		started, b := l.slot(), child.branch(l) // started holds the clock plus 1, since 0 means idle
		return func(a *A, m *turn, t Tick) Status {
			now := int64(m.clock) + 1
			if m.slots[started] == 0 {
				m.slots[started] = now
			}
			status := Failure
			if !t.lasted(time.Duration(now-m.slots[started]), d) {
				status = b.run(a, m, t)
			}
			if status != Running {
				m.slots[started] = 0
				b.abort(m)
			}
			return status
		}
	}}
}

// Wait succeeds on the first turn that comes d or more after it started.
func Wait[A any](d time.Duration) Node[A] {
	return Not(Timeout(d, leaf(func(*A, *turn, Tick) Status { return Running })))
}

// Cooldown fails without running child for d after each time that the child succeeds.
func Cooldown[A any](d time.Duration, child Node[A]) Node[A] {
	return Node[A]{func(l *layout) step[A] {
		l.cooldowns++
		fromEnd := l.cooldowns
		run := child.branch(l).run
		return func(a *A, m *turn, t Tick) Status {
			succeeded, now := &m.slots[len(m.slots)-fromEnd], int64(m.clock)+1 // 0 means never
			if *succeeded != 0 && !t.lasted(time.Duration(now-*succeeded), d) {
				return Failure
			}
			status := run(a, m, t)
			if status == Success {
				*succeeded = now
			}
			return status
		}
	}}
}
