// The twin of dsp/radio/decode.c, whose steps it shares.
#include "gpu/core/launch.cuh"

#include "dsp/radio/steps/decode.h"

extern const WeirTwin weir_decode_twin = {.name = "decode", .process = decode_process};
