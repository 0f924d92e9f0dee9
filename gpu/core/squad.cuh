// Squads on the card, where each is a warp: see dsp/core/squad.h.
#ifndef WEIR_SQUAD_H
#define WEIR_SQUAD_H

#include "gpu/core/launch.cuh"

#define WEIR_SQUAD_LEADER (threadIdx.x % WEIR_WARP == 0)
#define WEIR_EACH_SQUAD(index, count)                                                              \
  for (int index = threadIdx.x / WEIR_WARP; index < (count); index += blockDim.x / WEIR_WARP)
#define WEIR_SQUAD_SUM(index, count, ...)                                                          \
  WEIR_AHEAD for (int index = threadIdx.x % WEIR_WARP; index < (count); index += WEIR_WARP)
#define WEIR_SQUAD_APART WEIR_SQUAD_SUM
#define WEIR_SQUAD_SUM_MAX WEIR_SQUAD_SUM

WEIR_TEAM float weir_squad_sum(float value)
{
  for (int apart = WEIR_WARP / 2; apart; apart /= 2) {
    value += __shfl_xor_sync(WEIR_ALL_LANES, value, apart);
  }
  return value;
}

WEIR_TEAM float weir_squad_max(float value)
{
  for (int apart = WEIR_WARP / 2; apart; apart /= 2) {
    value = fmaxf(value, __shfl_xor_sync(WEIR_ALL_LANES, value, apart));
  }
  return value;
}

#endif
