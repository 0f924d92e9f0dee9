// What the two sides of a live run share: the callback (live.c) and the workers (live_worker.c).
// Periods are numbered from 0 in each run.
#ifndef WEIR_LIVE_PRIVATE_H
#define WEIR_LIVE_PRIVATE_H

#include "server/engine/history.h"
#include "server/engine/live.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

/// One chain and the thread that runs it.
typedef struct {
  WeirLive* live;
  WeirChain* chain;
  int64_t next;    ///< The period it takes next.
  unsigned flags;  ///< For that period.
  WeirFrame queue; ///< Output not yet played; it starts with the plan's buffering as silence.
  size_t queued;
  pthread_t thread;
  bool has_thread;
  sem_t bell;
} Lane;

typedef struct {
  _Atomic double posted_s;
  _Atomic double done_s;
  atomic_uint flags;
} Ticket;

enum { LANE_FIRST, LANE_STANDBY };

struct WeirLive {
  const WeirPlan* plan;
  WeirLiveOptions options;
  WeirLiveRecord* record;
  WeirOutlets* outlets;
  double period_s;
  double cpu_load;
  size_t n_outputs;
  bool spin; ///< There are processors enough to wait by polling, which wakes far sooner.

  WeirHistory* inputs;
  WeirFrame results; ///< A few periods, used in turn.
  Ticket* tickets;   ///< A ring, like the inputs.
  size_t n_tickets;
  _Atomic int64_t posted; ///< Periods that the callback has handed over ...
  _Atomic int64_t done;   ///< ... and those with a result.
  sem_t result_bell;

  Lane lanes[2];
  atomic_int active;
  pthread_mutex_t publishing; ///< Between the two workers only.
  atomic_bool closing;
  atomic_bool faulted;
  WeirError fault; ///< Written before `faulted`.
  atomic_uint gaps;
  _Atomic double disruption_s; ///< Negative for none.
  _Atomic(const char*) warning;

  // The callback's own
  WeirFrame input;
  WeirRoute* safe_routes;
  float* last_offsets; ///< For each channel: the last result played, less the safe output.
  float wet;           ///< 1 while results play, 0 while the safe output does.
  unsigned next_flags;
  int64_t timed;

  // weir_live_report's own
  const char* told_warning;
  bool told_failure;
};

enum { RESULT_PERIODS = 4 };

static inline Ticket* live_ticket(const WeirLive* live, int64_t period)
{
  return &live->tickets[(size_t)period % live->n_tickets];
}

static inline WeirFrame live_result(const WeirLive* live, int64_t period)
{
  const size_t steps = live->plan->period;
  return weir_frame_slice(&weir_plan_output(live->plan)->format, &live->results,
                          (size_t)period % RESULT_PERIODS * steps, steps);
}

/// Runs the lane's next period and publishes the result. False if the lane is finished.
bool live_step(Lane* lane);

/// The threads' bodies.
void* live_work(void* lane);
void* live_stand_by(void* lane);

#endif
