// The twin of dsp/radio/integrate.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/integrate.h"

extern const WeirTwin weir_integrate_twin = {.name = "integrate", .process = integrate_process};
