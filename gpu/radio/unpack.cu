// The twin of dsp/radio/unpack.c, whose steps it shares.
#include "gpu/core/squad.cuh"

#include "dsp/radio/unpack.h"

extern const WeirTwin weir_unpack_twin = {.name = "unpack", .process = unpack_process};
