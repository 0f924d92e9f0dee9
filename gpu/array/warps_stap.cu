// dsp/array/steps/stap.h by warps, for the adaptive power residue or no selection: see warps.cuh.
#define ALGEBRA_ROUTINE WEIR_TEAM
#include "gpu/array/warps.cuh"

#include "gpu/array/warp_weights.cuh"

#include "dsp/array/steps/problem.h"

/// A warp is too few lanes for more cells than this, and a processor holds too few with more bytes.
enum { MOST_CELLS = 512, MOST_BYTES = 24 << 10 };

/// In shared memory.
struct StapLists {
  int pitch;            ///< Of `scores`.
  WeirComplex* weights; ///< [tile of vectors][row][WARP_VECTORS]
  float* sinr;
  int *columns, *kept; ///< The training cells, and those of them that are in the covariance.
  float* gains;
  float* scores; ///< [WARP_VECTORS][cell], with zeros after the last cell.
};

WEIR_INLINE StapLists stap_lists(const Stap* d, int side, WeirLayout* layout)
{
  const int vectors = algebra_round(stap_vectors(d), WARP_VECTORS);
  const int choices = d->selection == STAP_APR ? d->training : 0;
  StapLists s;
  s.pitch = choices ? algebra_round(choices, WEIR_WARP) + WEIR_WARP / 2 : 0;
  s.weights = WEIR_TAKE(layout, WeirComplex, vectors * side);
  s.sinr = WEIR_TAKE(layout, float, vectors);
  s.columns = WEIR_TAKE(layout, int, d->training);
  s.kept = WEIR_TAKE(layout, int, choices);
  s.gains = WEIR_TAKE(layout, float, choices);
  s.scores = WEIR_TAKE(layout, float, WARP_VECTORS* s.pitch);
  return s;
}

#if __CUDA_ARCH__ >= WARPS_ARCH * 10

template <int across> WEIR_TEAM WarpFactor<across>& shared_factor()
{
  WEIR_SHARED WarpFactor<across> factor;
  return factor;
}

/// Apart from its callers, so that the instruction cache holds one copy.
template <int across>
static __device__ __noinline__ void factor_cells(int n, const WeirComplex* cube, const int* columns,
                                                 int count, float loading)
{
  __builtin_assume(threadIdx.x < WEIR_WARP && __isShared(columns));
  warp_factor(
      shared_factor<across>(), n, cube, [=](int k) { return columns[k]; }, count, loading);
}

/// Sums a function of each of a vector's scores. Four lanes share a vector.
template <typename Term> WEIR_TEAM float sum_scores(const StapLists& s, int count, Term term)
{
  const float4* const scores = (const float4*)(s.scores + threadIdx.x / 4 * s.pitch);
  float sum = 0;
#pragma unroll 2
  for (int k = threadIdx.x % 4; 4 * k < count; k += 4) {
    const float4 four = scores[k];
    sum += (term(four.x) + term(four.y)) + (term(four.z) + term(four.w));
  }
  sum += __shfl_xor_sync(WEIR_ALL_LANES, sum, 1);
  return sum + __shfl_xor_sync(WEIR_ALL_LANES, sum, 2);
}

/// Four bits for each of a tile's vectors, clear if `residue_limit` is sure to leave its training
/// whole. That follows from a lower bound on the median, which is at most twice the mean.
WEIR_TEAM unsigned find_suspects(const Stap* d, const StapLists& s, int count)
{
  float median = 0;
  float step = sum_scores(s, count, [](float score) { return score; }) / (float)count;
#pragma unroll 1
  for (int round = 0; round < 6; ++round, step /= 2) {
    const float trial = median + step;
    const float above = sum_scores(s, count, [=](float score) { return (float)(score > trial); });
    median = count - (int)above < (count + 1) / 2 ? trial : median;
  }
  const float usual = median / RESIDUE_MEDIAN;
  const float limit = d->outlier * usual;
  const float excess = sum_scores(s, count, [=](float score) { return score > limit ? score : 0; });
  return __ballot_sync(WEIR_ALL_LANES,
                       !(d->outlier > 0 && excess <= usual * residue_allowance(d, count)));
}

WEIR_TEAM void list_kept(const StapLists& s, int count)
{
  for (int first = 0, kept = 0; first < count; first += WEIR_WARP) {
    const int k = first + threadIdx.x;
    const bool keeps = k < count && s.gains[k] > 0;
    const unsigned all = __ballot_sync(WEIR_ALL_LANES, keeps);
    if (keeps) {
      s.kept[kept + __popc(all & ((1U << threadIdx.x) - 1))] = s.columns[k];
    }
    kept += __popc(all);
  }
}

/// One problem. Its methods that take a number of `vectors` work on so many from `first` on.
template <int across> struct StapWarp {
  const StapJob* job;
  StapProblem p;
  StapLists s;
  int n, count;

  __device__ __forceinline__ WeirComplex* weights(int vector) const
  {
    return s.weights + vector / WARP_VECTORS * WARP_VECTORS * SQUARE * across +
           vector % WARP_VECTORS;
  }

  template <int vectors> __device__ __forceinline__ void solve(int first) const
  {
    warp_weights<vectors>(shared_factor<across>(), n, p.steering + first * n,
                          stap_vectors(&job->design) - first,
                          [&](int v, int i, WeirComplex weight, float sinr) {
                            weights(first)[i * WARP_VECTORS + v] = weight;
                            if (i == 0) {
                              s.sinr[first + v] = sinr;
                            }
                          });
  }

  template <int vectors> __device__ __forceinline__ void score(int first) const
  {
    warp_project<vectors, vectors == 1 ? 1 : 2>(
        shared_factor<across>(), weights(first), job->cube, [&](int k) { return s.columns[k]; },
        count, [&](int v, int k, WeirComplex output) {
          s.scores[(first % WARP_VECTORS + v) * s.pitch + k] = weir_norm(output);
        });
  }

  template <int vectors> __device__ __forceinline__ void test(int first) const
  {
    const Stap* const d = &job->design;
    const ptrdiff_t start = stap_row(d, &p, first) + p.first_cell;
    const ptrdiff_t apart = stap_row(d, &p, 1) - stap_row(d, &p, 0);
    warp_project<vectors, 1>(
        shared_factor<across>(), weights(first), job->cube + p.first_cell, [](int k) { return k; },
        min(d->stride, d->shape.cells - p.first_cell), [&](int v, int k, WeirComplex output) {
          if (first + v >= stap_vectors(d)) {
            return;
          }
          if (d->detector == STAP_OUTPUT) {
            ((WeirComplex*)job->statistic)[start + v * apart + k] = weir_iq_sane(output);
          } else {
            ((float*)job->statistic)[start + v * apart + k] =
                weir_clamp(s.sinr[first + v] * weir_norm(output), 0, 1e30F);
          }
        });
  }

  /// As `stap_refine`. Returns how many covariances that took.
  __device__ __forceinline__ int refine(int vector, bool scored) const
  {
    const float* const scores = s.scores + vector % WARP_VECTORS * s.pitch;
    WEIR_EACH (k, count) {
      s.gains[k] = 1;
    }
    int pass = 0;
#pragma unroll 1
    for (; pass < APR_PASSES; ++pass) {
      if (pass || !scored) {
        score<1>(vector);
      }
      const float limit = residue_limit(&job->design, scores, count, pass == 0);
      const int kept = limit == INFINITY ? 0 : stap_choose(scores, limit, s.gains, count);
      if (!kept) {
        break;
      }
      list_kept(s, count);
      factor_cells<across>(n, job->cube, s.kept, kept, p.loading);
      solve<1>(vector);
    }
    if (pass) {
      stap_note_dropped(job, &p, s.columns, s.gains, count, vector, 1);
    }
    return pass;
  }
};

template <int across> WEIR_TEAM void stap_by_warp(const StapJob* job, int item)
{
  const Stap* const d = &job->design;
  const int vectors = stap_vectors(d);
  const bool alone = vectors == 1;
  WeirLayout layout = {(char*)team_memory, 0};
  StapWarp<across> w = {job, stap_problem(job, item / stap_groups(d), item % stap_groups(d)),
                        stap_lists(d, SQUARE * across, &layout), d->shape.channels * d->taps};
  __builtin_assume(__isShared(w.s.weights) && __isShared(w.s.sinr) && __isShared(w.s.columns) &&
                   __isShared(w.s.kept) && __isShared(w.s.gains) && __isShared(w.s.scores));
  WEIR_EACH (i, SQUARE * across) {
    shared_factor<across>().rows[i] = stap_element(d, w.p.slice, i < w.n ? i : 0);
  }
  w.count = stap_list_training(job, &w.p, w.s.columns);
  WEIR_EACH (i, alone ? 0 : WARP_VECTORS * w.s.pitch / 4) {
    ((float4*)w.s.scores)[i] = make_float4(0, 0, 0, 0);
  }
  factor_cells<across>(w.n, job->cube, w.s.columns, w.count, w.p.loading);
#pragma unroll 1
  for (int first = 0; first < vectors; first += WARP_VECTORS) {
    alone ? w.template solve<1>(first) : w.template solve<WARP_VECTORS>(first);
  }
  int covariances = 1;
#pragma unroll 1
  for (int first = 0; first < vectors; first += WARP_VECTORS) {
    unsigned suspects = d->selection == STAP_APR;
    if (suspects && !alone) {
      w.template score<WARP_VECTORS>(first);
      suspects = find_suspects(d, w.s, w.count);
    }
#pragma unroll 1
    for (int v = first; suspects && v < vectors; ++v, suspects >>= 4) {
      covariances += suspects & 1 ? w.refine(v, !alone) : 0;
    }
    alone ? w.template test<1>(first) : w.template test<WARP_VECTORS>(first);
  }
  algebra_tally(&job->state->adaptation.covariances, covariances);
  algebra_tally(&job->state->adaptation.offered, vectors * w.count);
}

#endif

template <int across>
static __global__ __launch_bounds__(WEIR_WARP, warps_at_once(across < 3 ? 3 : across)) void
stap_kernel(const __grid_constant__ StapJob job)
{
#if __CUDA_ARCH__ >= WARPS_ARCH * 10
  __builtin_assume(blockDim.x == WEIR_WARP && threadIdx.x < WEIR_WARP);
  stap_by_warp<across>(&job, (int)blockIdx.x);
#endif
}

bool warps_solve_stap(const WeirInstance* self, const StapJob* job, int items)
{
  static void (*const kernels[MOST_ACROSS])(StapJob) = {stap_kernel<1>, stap_kernel<2>,
                                                        stap_kernel<3>, stap_kernel<4>,
                                                        stap_kernel<5>, stap_kernel<6>};
  const Stap* const d = &job->design;
  const int n = d->shape.channels * d->taps;
  WeirLayout layout = {NULL, 0};
  stap_lists(d, algebra_round(n, SQUARE), &layout);
  return (d->selection == STAP_APR || d->selection == STAP_NONE) && d->detector != STAP_ACE &&
         WEIR_MAX(d->training, d->stride) <= MOST_CELLS && layout.used <= MOST_BYTES &&
         launch_warps(kernels, n, self, job, items, layout.used);
}
