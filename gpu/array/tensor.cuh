// The covariance on tensor cores, at float32's precision. Each value is split into two TF32 parts,
// and a product takes three multiplications. Tensor cores truncate what they add, so they sum only
// eight snapshots before an ordinary addition takes over.
#ifndef WEIR_TENSOR_CUH
#define WEIR_TENSOR_CUH

#include "gpu/array/lanes.cuh"
#include "gpu/array/teams.cuh"

#include "dsp/array/algebra/tile.h"

#include <cuda_pipeline_primitives.h>

/// The row of a triangle in which an entry lies.
WEIR_TEAM int triangle_row(int index)
{
  return (int)((sqrtf(8.0F * index + 1.5F) - 1) / 2);
}

#if TENSOR_ARCH(__CUDA_ARCH__ / 10)

enum { TENSOR_RUN = 8 };

/// A lane's share of an operand, as [high, low][value].
template <int count> struct Split {
  unsigned re[2][count], im[2][count];
};

/// Veltkamp's split, since the card multiplies twice as fast as it masks bits.
WEIR_TEAM void split(float value, unsigned* high, unsigned* low)
{
  *high = __float_as_uint(fmaf(value, -0x1p13F, fmaf(value, 0x1p13F, value)));
  *low = __float_as_uint(value - __uint_as_float(*high));
}

/// Two snapshots of one row go to values `at` and `at` + count / 2.
template <int count> WEIR_TEAM void split_pair(float4 pair, Split<count>& to, int at)
{
  split(pair.x, &to.re[0][at], &to.re[1][at]);
  split(pair.y, &to.im[0][at], &to.im[1][at]);
  split(pair.z, &to.re[0][at + count / 2], &to.re[1][at + count / 2]);
  split(pair.w, &to.im[0][at + count / 2], &to.im[1][at + count / 2]);
}

WEIR_TEAM void multiply_add(float* sums, const unsigned* x, const unsigned* y, unsigned sign)
{
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0] ^ sign), "r"(y[1] ^ sign));
}

/// sums += x·yᴴ for 16 rows and twice 8 columns, the small terms first.
WEIR_TEAM void add_products(Strip (*sums)[4], const Split<4>& x, const Split<2>* y)
{
  float re[2][4] = {};
  float im[2][4] = {};
#pragma unroll
  for (int term = 0; term < 3; ++term) {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      multiply_add(re[part], x.re[term == 0], y[part].re[term == 1], 0);
      multiply_add(im[part], x.im[term == 0], y[part].re[term == 1], 0);
    }
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      multiply_add(re[part], x.im[term == 0], y[part].im[term == 1], 0);
      multiply_add(im[part], x.re[term == 0], y[part].im[term == 1], 1U << 31);
    }
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    sums[i / 4][i % 4].re += re[i / 4][i % 4];
    sums[i / 4][i % 4].im += im[i / 4][i % 4];
  }
}

/// Starts copying one snapshot to a stage, which is [run][row][snapshot]; or zeros unless it is
/// `wanted`.
WEIR_TEAM void stage_run(const Algebra& a, const WeirComplex* snapshot, bool wanted, int tile,
                         int step, int tiles, float2* to)
{
#pragma unroll 2
  for (; tile < tiles; tile += step) {
    const int4 four = ((const int4*)a.rows)[tile];
    const int rows[] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < ALGEBRA_TILE; ++i) {
      float2* const place = to + (ALGEBRA_TILE * tile + i) * TENSOR_RUN;
      asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(
                       (unsigned)__cvta_generic_to_shared(place)),
                   "l"(__cvta_generic_to_global(snapshot + rows[i])), "r"(wanted ? 8 : 0));
    }
  }
}

/// Each warp sums a few squares of 16 × 16, and goes round again if there are more. Rows past the
/// matrix are whatever shared memory held, and reach no entry that is kept. `plain` is the usual
/// case, with no gains and scratch in shared memory.
template <bool plain>
ALGEBRA_ROUTINE void sum_on_tensor_cores(const Algebra* space, const Snapshots* snapshots,
                                         const float* gains)
{
  const Algebra a = algebra_placed(plain, space);
  gains = plain ? NULL : gains;
  const Snapshots s = *snapshots;
  const int squares = covariance_parts(a.n, TENSOR_SIDE);
  const int shift = team_depth_shift;
  const int depth = 1 << shift;
  const int run_pairs = (algebra_round(a.n, TENSOR_SIDE) + 1) * TENSOR_RUN / 2;
  const int warps = blockDim.x / WEIR_WARP;
  const int lane = threadIdx.x % WEIR_WARP;
  const int own = threadIdx.x & (depth - 1);
  for (int done = 0; done < squares; done += TENSOR_SQUARES * warps) {
    const int reach = triangle_row(min(done + TENSOR_SQUARES * warps, squares) - 1) + 1;
    int rows[TENSOR_SQUARES];
    int columns[TENSOR_SQUARES];
    Strip sums[TENSOR_SQUARES][2][4] = {};
#pragma unroll
    for (int q = 0; q < TENSOR_SQUARES; ++q) {
      const int square = done + q * warps + threadIdx.x / WEIR_WARP;
      const int row = triangle_row(square);
      rows[q] = TENSOR_SIDE * row;
      columns[q] = square < squares ? TENSOR_SIDE * (square - row * (row + 1) / 2) : a.half;
    }
    for (int first = -depth, side = depth; first < s.count; first += depth, side ^= depth) {
      const int next = first + depth + own;
      const WeirComplex* const snapshot = s.base + PLACED(plain, s.columns)[min(next, s.count - 1)];
      __pipeline_wait_prior(0);
      __syncthreads();
      stage_run(a, snapshot, next < s.count, threadIdx.x >> shift, blockDim.x >> shift,
                first + depth < s.count ? min(reach * TENSOR_SIDE, a.half) / ALGEBRA_TILE : 0,
                (float2*)(team_memory + ((side ^ depth) + own) / TENSOR_RUN * run_pairs) +
                    own % TENSOR_RUN);
      __pipeline_commit();
#pragma unroll 1
      for (int k = 0; first >= 0 && k < min(depth, s.count - first); k += TENSOR_RUN) {
        const float4* const at = team_memory + (side + k) / TENSOR_RUN * run_pairs + lane;
        const int mine = first + k + 2 * (lane % 4);
        const float early = gains && mine < s.count ? gains[mine] : 1;
        const float late = gains && mine + 1 < s.count ? gains[mine + 1] : 1;
#pragma unroll
        for (int q = 0; q < TENSOR_SQUARES; ++q) {
          if (columns[q] >= a.half) {
            break;
          }
          Split<4> x;
          split_pair(at[4 * rows[q]], x, 0);
          split_pair(at[4 * rows[q] + WEIR_WARP], x, 1);
          Split<2> y[2];
#pragma unroll
          for (int part = 0; part < 2; ++part) {
            const float4 pair = at[4 * columns[q] + part * WEIR_WARP];
            split_pair(make_float4(early * pair.x, early * pair.y, late * pair.z, late * pair.w),
                       y[part], 0);
          }
          add_products(sums[q], x, y);
        }
      }
    }
    __syncthreads(); // The matrix may lie over the stages.
#pragma unroll
    for (int i = 0; i < TENSOR_SQUARES * 8; ++i) {
      const int row = rows[i / 8] + lane / 4 + (i & 2) * 4;
      const int column = columns[i / 8] + 2 * (lane % 4) + (i & 4) * 2 + (i & 1);
      if (row < a.half && column < a.half) {
        strip_store(a.matrix + (column * a.pitch + row), a.half, sums[i / 8][i / 4 % 2][i % 4]);
      }
    }
  }
  __syncthreads();
}

#endif
#endif
