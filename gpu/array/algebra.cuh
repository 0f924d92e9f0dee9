// The algebra of dsp/array/algebra/ for one thread block. The card has its own form of the loops in
// simd.h, which says what each computes.
#ifndef WEIR_ALGEBRA_CUH
#define WEIR_ALGEBRA_CUH

#include "gpu/array/cholesky.cuh"
#include "gpu/array/covariance.cuh"
#include "gpu/array/solve.cuh"
#include "gpu/array/teams.cuh"

#include "dsp/array/algebra/factor.h"
#include "dsp/array/algebra/jacobi.h"

#endif
