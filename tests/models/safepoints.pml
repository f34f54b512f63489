/* The handshake that stops a heap's mutators: runtime/gc/{safepoints.cpp,world.cpp,mutator.h} and the Waiter of
 * runtime/base/waiting.h. Threads attach, allocate, leave, enter, collect and detach for ever, in any order.
 *
 * It shows that no mutator touches the heap during a collection, and that no thread waits for ever. While a stop is
 * under way a mutator stays in a long hole until its limit is lowered, so a missed request is a deadlock. It uses a
 * short one up.
 *
 * spin interleaves the steps, which is right for sequentially consistent operations. The limit of a short hole is the
 * one relaxed store, so here a mutator with such a hole is never told of a stop until it refills.
 * scripts/check-models builds it once as it is, and once with each of these faults, which must give that error:
 *
 * FAULT NO_SECOND_LOOK     invalid end state   A refill does not look at the flag after raising its limit.
 * FAULT RELAXED_LIMIT      invalid end state   Its look overtakes that store for a long hole too.
 * FAULT LIMIT_BEFORE_FLAG  invalid end state   A request lowers the limit before it sets the flag.
 * FAULT BLIND_ATTACH       invalid end state   A new mutator does not ask whether a stop began before it was listed.
 * FAULT SILENT_LEAVE       invalid end state   The last mutator to leave does not wake the collector.
 * FAULT WAKE_WITHOUT_LOCK  invalid end state   A waker does not wait out a sleeper's last test.
 * FAULT ENTER_AT_ONCE      assertion violated  A mutator enters a stopped world.
 * FAULT VISIT_AT_ONCE      assertion violated  The timer thread collects although a mutator is running.
 */

#define THREADS 3
#define TIMER 2 /* This one is a mutator at some times, and the timer thread at others. */

/* Safepoints::State, changed in one step. `stops` has one bit here, to show that it may wrap. */
byte running, parked;
bit stopping, stops;

/* A mutator's record. `limit` is set while it has a long hole. With a short one or none, it may refill at any time. */
bit listed[THREADS], flag[THREADS], limit[THREADS];
bit lists_lock;

#define ALONE 0
#define RESUMED 1
byte sleepers[2];
bit waiter_lock[2];
byte asleep[2]; /* A bit for each thread. */

bit collecting;

#define ME _pid

inline wait_until(waiter, condition) {
  if
  :: condition
  :: else ->
    atomic { !waiter_lock[waiter] -> waiter_lock[waiter] = 1; sleepers[waiter]++ };
    do
    :: condition -> break
    :: else ->
      atomic { asleep[waiter] = asleep[waiter] | 1 << ME; waiter_lock[waiter] = 0 };
      atomic { (asleep[waiter] & 1 << ME) == 0 && !waiter_lock[waiter] -> waiter_lock[waiter] = 1 }
    od;
    atomic { sleepers[waiter]--; waiter_lock[waiter] = 0 }
  fi
}

inline wake_all(waiter) {
  if
  :: sleepers[waiter] == 0
  :: else ->
#ifndef WAKE_WITHOUT_LOCK
    !waiter_lock[waiter];
#endif
    asleep[waiter] = 0
  fi
}

/* Safepoints::wait_out_stop */
inline wait_out_stop(joining) {
  d_step {
    running = running + joining;
    waits = stopping;
    if
    :: stopping -> wakes = running == 2; seen_stops = stops; running--; parked++
    :: else
    fi
  };
  if
  :: waits ->
    if
    :: wakes -> wakes = 0; wake_all(ALONE)
    :: else
    fi;
    wait_until(RESUMED, stops != seen_stops);
    d_step { waits = 0; seen_stops = 0 }
  :: else
  fi
}

inline enter() {
#ifdef ENTER_AT_ONCE
  running++
#else
  wait_out_stop(1)
#endif
}

inline leave() {
  d_step { wakes = stopping && running == 2; running-- };
  if
  :: wakes ->
    wakes = 0;
#ifndef SILENT_LEAVE
    wake_all(ALONE)
#endif
  :: else
  fi
}

inline request_stop(whom) {
#ifdef LIMIT_BEFORE_FLAG
  limit[whom] = 0;
  flag[whom] = 1
#else
  flag[whom] = 1;
  limit[whom] = 0
#endif
}

inline request_if_listed(whom) {
  if
  :: listed[whom] -> request_stop(whom)
  :: else
  fi
}

/* World::try_attach */
inline attach() {
  enter();
  atomic { !lists_lock -> lists_lock = 1; listed[ME] = 1 };
#ifndef BLIND_ATTACH
  if
  :: stopping -> request_stop(ME)
  :: else
  fi;
#endif
  lists_lock = 0
}

inline lend_long_hole() {
#if defined(NO_SECOND_LOOK)
  limit[ME] = 1
#elif defined(RELAXED_LIMIT)
  if
  :: flag[ME] -> limit[ME] = 0
  :: else -> limit[ME] = 1
  fi
#else
  limit[ME] = 1;
  if
  :: flag[ME] -> limit[ME] = 0
  :: else
  fi
#endif
}

/* The poll that begins the slow path, and `lend_buffer`, which ends it. */
inline refill() {
  if
  :: flag[ME] -> wait_out_stop(0)
  :: else
  fi;
  assert(!collecting);
  if
  :: limit[ME] = 0
  :: true -> lend_long_hole()
  fi
}

/* For a thread that is alone. A collection retires the buffers, and a look at the heap leaves them open. */
inline collect_and_resume() {
  d_step { assert(!collecting); collecting = 1 };
  if
  :: d_step { for (i : 0 .. THREADS - 1) { flag[i] = 0; limit[i] = 0 }; i = 0 }
  :: d_step { for (i : 0 .. THREADS - 1) { flag[i] = 0 }; i = 0 }
  fi;
  collecting = 0;
  d_step { running = running + parked; parked = 0; stopping = 0; stops = !stops };
  wake_all(RESUMED)
}

/* World::try_halt_others */
inline try_to_collect() {
  if
  :: atomic { !stopping -> stopping = 1 };
    atomic { !lists_lock -> lists_lock = 1 };
    request_if_listed((ME + 1) % THREADS);
    request_if_listed((ME + 2) % THREADS);
    lists_lock = 0;
    wait_until(ALONE, running == 1);
    collect_and_resume()
  :: else -> wait_out_stop(0)
  fi
}

active [THREADS] proctype thread() {
  bit waits, wakes, seen_stops;
  byte i;

  /* A thread may stay away for good, so no other may count on it to come back. */
  do
  :: true -> break
  :: attach();
    do
    :: atomic { limit[ME] && !stopping -> assert(!collecting) }; /* The VM's own code, between stops. */
      if
      :: true -> refill()
      :: true -> try_to_collect()
      :: leave(); enter()
      :: break
      fi
    :: atomic { !limit[ME] -> assert(!collecting) }; refill()
    od;
    atomic { !lists_lock -> listed[ME] = 0 };
    leave()
  :: ME == TIMER -> /* World::try_stop_as_visitor */
    if
#ifdef VISIT_AT_ONCE
    :: atomic { !stopping -> running++; stopping = 1 };
#else
    :: atomic { running == 0 -> running = 1; stopping = 1 };
#endif
      collect_and_resume();
      leave()
    :: else
    fi
  od
}
