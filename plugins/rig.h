// One engine, with the rings that let it work in whole periods on a host's blocks of any size.
#ifndef WEIR_PLUGINS_RIG_H
#define WEIR_PLUGINS_RIG_H

#include "plugins/recipe.h"
#include "server/engine/pipeline.h"

/// The most frames in one call of `rig_feed`.
enum { CHUNK = 256 };

typedef struct Rig {
  Recipe recipe;
  WeirPipeline* engine; ///< With none, the wet sound is the input, or silence.
  bool silent;
  bool no_gpu; ///< It was asked to use one, and cannot.
  size_t period;
  size_t latency;
  size_t warm_up; ///< Frames that it should hear before it is heard.

  size_t n_in, n_out; ///< Rows of the rings.
  size_t ring;        ///< Frames in each: a power of two.
  size_t wet_delay;   ///< The part of the latency that is not the engine's.
  float* in;
  float* out;

  // `run` writes these
  _Atomic uint64_t heard;
  atomic_bool retired;

  // The keeper's
  struct Rig* older;
  bool frozen;
  int priority;
} Rig;

typedef struct {
  Status status;
  bool on_gpu;
  bool card_failed;
  uint64_t misses;
  float erle_db, delay_ms, drift_ppm;
} Health;

// For `run`

/// Takes frames from `offset` on of every input, which may be NULL, and runs each period they fill.
void rig_feed(Rig* rig, const float* const* in, size_t offset, size_t frames, bool offline);

/// Adds to `out` the frames that answer the last feed, each with its own gains.
void rig_mix(const Rig* rig, size_t channel, const float* wet, const float* dry, float* out,
             size_t frames);

// For the keeper

/// If it succeeds with `no_gpu` set, the error says why.
WeirStatus rig_new(const Brief* brief, const WeirBlob* learned, Rig** rig, WeirError* error);

/// NULL if there is no memory.
Rig* rig_new_silent(const Brief* brief);

void rig_free(Rig* rig);

bool rig_learns(const Rig* rig);

/// It is quicker if `run` is known to be `paused`.
WeirStatus rig_save(Rig* rig, bool paused, WeirBlob* learned, WeirError* error);

void rig_freeze(Rig* rig, bool frozen);

/// Logs the engine's news, and gives its threads the priority.
void rig_attend(Rig* rig, int priority);

Health rig_health(Rig* rig);

#endif
