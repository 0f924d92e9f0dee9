// The twin of dsp/radio/coherent.c, whose steps it shares.
#include "gpu/radio/transform.cuh"

#include "dsp/radio/steps/coherent.h"

extern const WeirTwin weir_coherent_twin = {.name = "coherent", .process = coherent_process};
