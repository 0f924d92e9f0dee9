// The twin of dsp/radio/fold.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/fold.h"

extern const WeirTwin weir_fold_twin = {.name = "fold", .process = fold_process};
