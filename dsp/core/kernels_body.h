// The kernels, written once for any vector width. A file that includes this first defines Vector,
// WIDTH, load, store, splat, total, mul_add (a·b + c) and mul_sub (c − a·b).
#include "dsp/core/kernels.h"

static float dot(const float* a, const float* b, size_t count)
{
  Vector even = splat(0.0F);
  Vector odd = splat(0.0F);
  size_t i = 0;
  for (; i + 2 * WIDTH <= count; i += 2 * WIDTH) {
    even = mul_add(load(a + i), load(b + i), even);
    odd = mul_add(load(a + i + WIDTH), load(b + i + WIDTH), odd);
  }
  float sum = total(even + odd);
  for (; i < count; ++i) {
    sum += a[i] * b[i];
  }
  return sum;
}

static void adapt(const WeirAdaptation* job)
{
  const size_t n = job->bins;
  float* restrict const weights = job->weights;
  float* restrict const sums = job->sums;
  const float* restrict const now = job->now;
  const float* restrict const before = job->before;
  const float* restrict const steps = job->steps;
  const Vector share = splat(job->share);

#pragma omp simd
  for (size_t k = 0; k < n; k += WIDTH) {
    // Partitions lie one after another, and the processor's own prefetch stops at each page.
    for (size_t line = 0; 4 * (line + 1) <= WIDTH; ++line) {
      __builtin_prefetch(weights + 4 * (n + k) + 16 * line, 1);
    }
    const Vector before_re = share * load(before + k);
    const Vector before_im = share * load(before + n + k);
    const Vector now_re = load(now + k);
    const Vector now_im = load(now + n + k);
    const Vector apart_re = load(weights + 2 * n + k) - load(weights + k);
    const Vector apart_im = load(weights + 3 * n + k) - load(weights + n + k);

#pragma GCC unroll 2
    for (size_t filter = 0; filter < 2; ++filter) {
      const size_t re = 2 * filter * n + k;
      const size_t im = re + n;
      const Vector pull = filter ? -load(steps + 5 * n + k) : load(steps + 4 * n + k);
      Vector w_re = mul_add(pull, apart_re, load(weights + re));
      Vector w_im = mul_add(pull, apart_im, load(weights + im));
      w_re = mul_add(before_im, load(steps + im), mul_add(before_re, load(steps + re), w_re));
      w_im = mul_sub(before_im, load(steps + re), mul_add(before_re, load(steps + im), w_im));
      store(weights + re, w_re);
      store(weights + im, w_im);
      store(sums + re, mul_sub(w_im, now_im, mul_add(w_re, now_re, load(sums + re))));
      store(sums + im, mul_add(w_im, now_re, mul_add(w_re, now_im, load(sums + im))));
    }
    const Vector power = mul_add(now_re, now_re, now_im * now_im);
    store(sums + 4 * n + k, mul_add(share, power, load(sums + 4 * n + k)));
  }
}
