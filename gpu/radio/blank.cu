// The twin of dsp/radio/blank.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/blank.h"

extern const WeirTwin weir_blank_twin = {.name = "blank", .process = blank_process};
