// The twin of dsp/radio/detect.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/detect.h"

extern const WeirTwin weir_detect_twin = {.name = "detect", .process = detect_process};
