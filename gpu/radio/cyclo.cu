// The twin of dsp/radio/cyclo.c, whose steps it shares.
#include "gpu/core/squad.cuh"
#include "gpu/radio/transform.cuh"

#include "dsp/radio/steps/cyclo.h"

extern const WeirTwin weir_cyclo_twin = {.name = "cyclo", .process = cyclo_process};
