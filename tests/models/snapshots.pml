/* How a reader takes a snapshot of the books without stopping anybody: runtime/base/sequence_lock.h, and
 * runtime/mem/{thread_counters.h,books.cpp}. Two mutators allocate inline, refill their buffers and draw on the budget.
 * A collector frees, refunds, and folds a detached mutator's totals into the books. Objects have one byte.
 *
 * It shows that every snapshot has freed <= allocated and footprint <= committed, that its totals lie between the true
 * ones at its start and at its end, and so that none falls.
 *
 * spin interleaves the steps. That is right for one writer's release stores read by acquire loads, but for the odd
 * sequence number, the second look at it, and the inline path's store: the faults named RELAXED move each of those as a
 * weaker order would allow.
 * scripts/check-models builds it once as it is, and once with each of these faults, which must give that error:
 *
 * FAULT NO_THREAD_LOCK     assertion violated  A reader does not retry when a mutator changes buffers.
 * FAULT NO_BOOKS_LOCK      assertion violated  It does not retry when a collection or a charge comes between.
 * FAULT ODD_ACCEPTED       assertion violated  It does not wait for a write that is under way.
 * FAULT COUNT_THEN_CHARGE  assertion violated  A buffer is opened before it is paid for.
 * FAULT REFUND_THEN_FREE   assertion violated  Memory is refunded before the frees in it are booked.
 * FAULT REMOVAL_UNLOCKED   assertion violated  A detached mutator's totals move outside the books' lock.
 * FAULT RELAXED_UPDATE     assertion violated  A write's first store overtakes the odd number.
 * FAULT RELAXED_LOOK       assertion violated  A reader's last load is overtaken by its second look at the number.
 * FAULT RELAXED_INLINE     assertion violated  An inline store is seen before the opening of its buffer.
 */

#define MUTATORS 2
#define ROOM 2    /* Objects in a buffer. */
#define BUFFERS 2 /* That the mutators open between them. */

/* ThreadCounters. A buffer that starts at zero is closed. */
byte sequence[MUTATORS], folded[MUTATORS], start[MUTATORS], cursor[MUTATORS];
bit listed[MUTATORS] = 1;

/* Books. */
byte books_sequence, books_allocated, freed, committed;
bit writer_lock;

/* What the handshake provides: the collector works only while no mutator does. */
byte running;
bit stopped;
bit detached[MUTATORS];

byte buffers;
byte truly_allocated;

#define IN_BUFFER(m) (start[m] == 0 -> 0 : cursor[m] - start[m])

inline begin_write() { atomic { !writer_lock -> writer_lock = 1; books_sequence++ } }
inline end_write() { d_step { books_sequence++; writer_lock = 0 } }

inline charge() {
  begin_write();
  committed = committed + ROOM;
  end_write()
}

inline refund_slack() {
  begin_write();
  committed = truly_allocated - dead;
  end_write()
}

/* ThreadCounters::restart_buffer */
inline restart_buffer(m, address) {
#ifdef RELAXED_UPDATE
  folded[m] = folded[m] + IN_BUFFER(m);
  sequence[m]++;
#else
  sequence[m]++;
  folded[m] = folded[m] + IN_BUFFER(m);
#endif
  start[m] = address;
  cursor[m] = address;
  sequence[m]++
}

inline allocate_inline() { d_step { cursor[_pid]++; truly_allocated++ } }

active [MUTATORS] proctype mutator() {
  byte address;
#ifdef RELAXED_INLINE
  byte old_objects;
#endif
end:
  do
  :: atomic { !stopped && start[_pid] != 0 && IN_BUFFER(_pid) < ROOM -> allocate_inline() }
  :: atomic { !stopped && buffers < BUFFERS -> running++; buffers++; address = 10 * buffers };
#if defined(COUNT_THEN_CHARGE)
    restart_buffer(_pid, address);
    allocate_inline();
    charge();
#elif defined(RELAXED_INLINE)
    charge();
    d_step { old_objects = IN_BUFFER(_pid); cursor[_pid] = address + 1; truly_allocated++ };
    sequence[_pid]++;
    d_step { folded[_pid] = folded[_pid] + old_objects; start[_pid] = address };
    sequence[_pid]++;
#else
    charge();
    restart_buffer(_pid, address);
#endif
    d_step { running--; address = 0 }
  :: atomic { !stopped && _pid == 0 -> detached[_pid] = 1; break }
  od
}

active proctype collector() {
  byte m, dead;
  atomic { running == 0 -> stopped = 1 };
  for (m : 0 .. MUTATORS - 1) {
    restart_buffer(m, 0);
    if
    :: detached[m] -> /* Books::remove_thread */
#ifndef REMOVAL_UNLOCKED
      begin_write();
#endif
      listed[m] = 0;
      books_allocated = books_allocated + folded[m];
      folded[m] = 0;
#ifndef REMOVAL_UNLOCKED
      end_write()
#endif
    :: else
    fi
  };

  /* Books::record_collection frees one object, or all. Then all the slack goes back. */
  if
  :: truly_allocated > 0 -> dead = 1
  :: dead = truly_allocated
  fi;
#ifdef REFUND_THEN_FREE
  refund_slack();
#endif
  begin_write();
  freed = freed + dead;
  end_write();
#ifndef REFUND_THEN_FREE
  refund_slack();
#endif
  stopped = 0
}

/* Books::snapshot. Any moment may be its start, so one snapshot stands for all. */
active proctype reader() {
  byte least_allocated, least_freed;
  byte books_before, before, m, part, seen_start, seen_cursor;
  byte seen_allocated, seen_freed, seen_committed;

  d_step { least_allocated = truly_allocated; least_freed = freed };
  do
  :: atomic { books_sequence % 2 == 0 -> books_before = books_sequence };
    seen_allocated = books_allocated;
    for (m : 0 .. MUTATORS - 1) {
      do
      :: listed[m] ->
#ifdef ODD_ACCEPTED
        before = sequence[m];
#else
        atomic { sequence[m] % 2 == 0 -> before = sequence[m] };
#endif
        part = folded[m];
        seen_start = start[m];
#if defined(RELAXED_LOOK)
        before = before - sequence[m];
        seen_cursor = cursor[m];
#elif defined(NO_THREAD_LOCK)
        seen_cursor = cursor[m];
        before = 0;
#else
        seen_cursor = cursor[m];
        before = before - sequence[m];
#endif
        atomic {
          part = part + (seen_start == 0 -> 0 : seen_cursor - seen_start);
          seen_start = 0;
          seen_cursor = 0;
          if
          :: before == 0 -> seen_allocated = seen_allocated + part; part = 0; break
          :: else -> before = 0; part = 0
          fi
        }
      :: else -> break
      od
    };
    seen_freed = freed;
    seen_committed = committed;
    if
#ifdef NO_BOOKS_LOCK
    :: break
#else
    :: books_sequence == books_before -> break
    :: else -> d_step { books_before = 0; seen_allocated = 0; seen_freed = 0; seen_committed = 0 }
#endif
    fi
  od;

  atomic {
    assert(least_allocated <= seen_allocated && seen_allocated <= truly_allocated);
    assert(least_freed <= seen_freed && seen_freed <= freed);
    assert(seen_freed <= seen_allocated);
    assert(seen_allocated - seen_freed <= seen_committed)
  }
}
