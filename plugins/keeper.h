// An instance's side that may take its time. It builds rigs and offers them to `run`, frees those
// that `run` is done with, and holds the state. It has a thread, since hosts need not lend one.
#ifndef WEIR_PLUGINS_KEEPER_H
#define WEIR_PLUGINS_KEEPER_H

#include "plugins/rig.h"

#include <limits.h>
#include <lv2/log/logger.h>
#include <pthread.h>
#include <semaphore.h>

/// What `run` asks for.
typedef struct {
  Settings settings;
  bool activates; ///< These are the settings with which the activation begins.
  bool waits;     ///< `run` stands still until it is done.
  bool forgets;
  bool names_file;
  char file[PATH_MAX];
} Order;

/// What a host stores.
typedef struct {
  Files files;
  WeirBlob learned;
} Keepsake;

typedef struct {
  // Set before it starts
  const Variant* variant;
  double rate_hz;
  size_t host_period; ///< 0 if the host does not say.
  LV2_Log_Logger log;
  Settings settings; ///< Afterwards under the lock.

  // `run` fills in the order, and leaves it alone from `keeper_ask` until the keeper is idle.
  Order order;
  atomic_bool busy;
  sem_t bell, reply;
  _Atomic(Rig*) offered;
  atomic_int priority; ///< Of the host's audio thread.
  atomic_uint refusals;
  _Atomic float readings[N_CONTROLS];

  // Its own, under the lock
  pthread_mutex_t lock;
  pthread_t thread;
  atomic_bool closing;
  bool active;
  size_t period;
  Keepsake kept;   ///< The newest rig was built from this.
  bool restored;   ///< What it has learned comes from the host.
  bool refused;    ///< The last thing asked for.
  bool shuns_card; ///< It has failed; until the device is chosen again.
  Rig* rigs;       ///< Newest first.
  uint64_t earlier_misses;
} Keeper;

bool keeper_start(Keeper* keeper);
void keeper_stop(Keeper* keeper);

/// Whether the one's engine would not do for the other.
bool settings_need_new_rig(const Settings* a, const Settings* b);

// For `run`. None allocates or locks.

void keeper_ask(Keeper* keeper);

static inline bool keeper_is_idle(Keeper* keeper)
{
  return !atomic_load(&keeper->busy);
}

void keeper_await(Keeper* keeper);

/// NULL if there is no new rig. Mark it as retired when done with it.
static inline Rig* keeper_take(Keeper* keeper)
{
  return atomic_load(&keeper->offered) ? atomic_exchange(&keeper->offered, NULL) : NULL;
}

// While `run` is not being called

/// Offers a rig that has heard nothing but keeps what was learned. `run` must hold no other.
void keeper_activate(Keeper* keeper, const Settings* settings);
void keeper_deactivate(Keeper* keeper);

// From any other thread

/// If the file is refused, the one before it stays.
void keeper_load(Keeper* keeper, const char* path);

/// Clear the result whatever happens.
bool keeper_save(Keeper* keeper, Keepsake* keepsake);

/// Takes the keepsake over.
void keeper_restore(Keeper* keeper, Keepsake* keepsake);

void keepsake_clear(Keepsake* keepsake);

#endif
