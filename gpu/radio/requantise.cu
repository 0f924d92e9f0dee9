// The twin of dsp/radio/requantise.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/requantise.h"

extern const WeirTwin weir_requantise_twin = {.name = "requantise", .process = requantise_process};
