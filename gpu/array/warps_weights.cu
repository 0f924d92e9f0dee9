// dsp/array/steps/weights.h by warps: see warps.cuh.
#include "gpu/array/warps.cuh"

#include "gpu/array/warp_weights.cuh"

template <int across>
static __global__ __launch_bounds__(WEIR_WARP, warps_at_once(across)) void weights_kernel(
    const __grid_constant__ WeightsJob job)
{
#if __CUDA_ARCH__ >= WARPS_ARCH * 10
  __builtin_assume(blockDim.x == WEIR_WARP && threadIdx.x < WEIR_WARP);
  WEIR_SHARED WarpFactor<across> factor;
  const Weights& d = job.design;
  WEIR_EACH (i, SQUARE * across) {
    factor.rows[i] = i < d.channels ? i * (int)job.in.stride : 0;
  }
  warp_factor(
      factor, d.channels, job.in.at + (ptrdiff_t)blockIdx.x * d.snapshots, [](int k) { return k; },
      d.snapshots, d.loading);
#pragma unroll 1
  for (int first = 0; first < d.looks; first += WARP_VECTORS) {
    const auto keep = [&](int vector, int i, WeirComplex weight, float) {
      if (first + vector < d.looks && i < d.channels) {
        job.out[((ptrdiff_t)blockIdx.x * d.looks + first + vector) * d.channels + i] =
            weir_iq_sane(weight);
      }
    };
    const WeirComplex* const steering = job.steering + first * d.channels;
    if (first + 1 == d.looks) {
      warp_weights<1>(factor, d.channels, steering, 1, keep);
    } else {
      warp_weights<WARP_VECTORS>(factor, d.channels, steering, d.looks - first, keep);
    }
  }
#endif
}

bool warps_solve_weights(const WeirInstance* self, const WeightsJob* job, int items)
{
  static void (*const kernels[MOST_ACROSS])(WeightsJob) = {weights_kernel<1>, weights_kernel<2>,
                                                           weights_kernel<3>, weights_kernel<4>,
                                                           weights_kernel<5>, weights_kernel<6>};
  return launch_warps(kernels, job->design.channels, self, job, items, 0);
}
