// The real engine round one block, fed from memory.
#ifndef WEIR_RIG_H
#define WEIR_RIG_H

#include "server/engine/placement.h"

typedef struct {
  const char* block;           ///< NULL for an empty chain.
  const char* const* settings; ///< As for --set, ending with NULL; may be NULL.
  const char* device;
  size_t period;
  size_t threads; ///< 0 is 1.
  bool live;
  const char* const* before; ///< Blocks that come first, ending with NULL; may be NULL.
} RigSpec;

typedef struct {
  WeirConfig config;
  WeirPlan* plan;
  WeirPool* pool;
  WeirPlacement placement;
  WeirFrame output; ///< Of the last run, aligned with its input.
} Rig;

/// For `aec`, the room's loudspeakers are the references. Close the rig whatever the result.
WeirStatus rig_open(Rig* rig, const RigSpec* spec, const WeirFormat* format, size_t speakers,
                    WeirError* error);

void rig_close(Rig* rig);

/// Zeros, which are released by freeing `data[0]`.
WeirStatus frame_allocate(WeirFrame* frame, const WeirFormat* format, size_t steps,
                          WeirError* error);

/// Runs as files do.
WeirStatus rig_process(Rig* rig, const WeirFrame* input, WeirError* error);

/// Makes a new output, of zeros, for an input of this length.
WeirStatus rig_clear_output(Rig* rig, size_t input_steps, WeirError* error);

/// Puts the part of a result that falls within the output there.
void rig_keep(Rig* rig, const WeirFrame* result, int64_t first);

#endif
