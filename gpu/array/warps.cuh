// Small problems on cards with fast float64 tensor cores, where an item is one warp with its matrix
// in registers. Each launch returns false, having done nothing, if the card or the problem is of
// another kind; the teams of teams.cuh then do the same work.
#ifndef WEIR_WARPS_CUH
#define WEIR_WARPS_CUH

#include "gpu/array/lanes.cuh"

#include "dsp/array/stap.h"
#include "dsp/array/weights.h"

bool warps_solve_weights(const WeirInstance* self, const WeightsJob* job, int items);
bool warps_solve_stap(const WeirInstance* self, const StapJob* job, int items);

/// How many squares of 8 cover the largest dimension.
enum { MOST_ACROSS = 6 };

/// The warps that a processor's registers should hold.
constexpr int warps_at_once(int across)
{
  return across <= 2 ? 20 : across == 3 ? 16 : across == 4 ? 12 : 8;
}

/// Launches the kernel for a dimension, from a list of one for each size.
template <typename Job>
static bool launch_warps(void (*const* kernels)(Job), int n, const WeirInstance* self,
                         const Job* job, int items, size_t shared_bytes)
{
  if (!((const CardScratch*)self->context)->by_warps || n > 8 * MOST_ACROSS) {
    return false;
  }
  kernels[(n - 1) / 8]<<<items, WEIR_WARP, shared_bytes, weir_stream(self)>>>(*job);
  return true;
}

#endif
