// One STAP problem's training: its cells, the choice among them, and the weights that result.
#ifndef WEIR_STEPS_TRAINING_H
#define WEIR_STEPS_TRAINING_H

#include "dsp/array/algebra/factor.h"
#include "dsp/array/stap.h"

enum { GIP_PASSES = 6, TYLER_PASSES = 6, APR_PASSES = 2 };

typedef struct {
  Stap design;
  StapState* state;
  LiveCells live;
  const WeirComplex* cube;
  const float* scores; ///< From `screen`.
  void* statistic;
  uint8_t* dropped; ///< NULL if not wanted.
} StapJob;

typedef struct {
  int slice, first_cell;
  const WeirComplex* steering;
  float loading;
} StapProblem;

/// Where the results for one of a problem's steering vectors start.
WEIR_TEAM ptrdiff_t stap_row(const Stap* d, const StapProblem* p, int vector)
{
  return (ptrdiff_t)(d->filtered ? vector * d->bins + p->slice : p->slice * d->bins + vector) *
         d->shape.cells;
}

/// A last block that would be short starts earlier.
WEIR_TEAM StapProblem stap_pose(const StapJob* job, int slice, int group, StapScratch* s)
{
  const Stap* const d = &job->design;
  const int cells = d->shape.cells;
  const int first = group * d->stride;
  const StapProblem p = {
      slice, first, job->state->steering + (ptrdiff_t)(d->filtered ? 0 : slice * d->bins) * s->a.n,
      job->state->adaptation.loading};
  int* const rows = s->a.rows;
  int* const training = s->training.columns;
  WEIR_EACH (i, s->a.n) {
    const int offset = (i % d->taps - (d->taps - 1) / 2) * d->spacing;
    const int tap = d->filtered ? (slice + offset + d->bins) % d->bins : i % d->taps;
    rows[i] = (i / d->taps * d->shape.pulses + tap) * cells;
  }
  const LiveWindow window =
      d->sliding ? live_window(job->live, cells, first, d->stride, d->guard, d->training)
                 : live_block(job->live, cells, first, d->training);
  WEIR_EACH (k, window.count) {
    training[k] = job->live.cells[weir_window_cell(window.places, k)];
  }
  WEIR_EACH (k, d->stride) {
    s->tested.columns[k] = first + k;
  }
  if (WEIR_TEAM_LEADER) {
    s->training.count = window.count;
    s->tested.count = WEIR_MIN(d->stride, cells - first);
    s->training.base = s->tested.base = job->cube;
  }
  algebra_gather(&s->a, &s->training);
  algebra_gather(&s->a, &s->tested);
  return p;
}

/// The fewest of a window's cells that selection leaves.
WEIR_TEAM int stap_keep(const Stap* d, int count)
{
  return count == d->training ? d->keep
                              : (int)ceilf((float)count * (float)d->keep / (float)d->training);
}

ALGEBRA_ROUTINE void stap_factor(const StapJob* job, const StapProblem* p, const StapScratch* s,
                                 const float* gains, float total_gain)
{
  const int by_qr = algebra_factor(&s->a, &s->training, gains, 1 / total_gain, p->loading);
  algebra_tally(&job->state->adaptation.covariances, 1);
  algebra_tally(&job->state->adaptation.by_qr, by_qr);
}

/// Factorises again from the cells whose scores are within a limit, unless they are the same ones.
ALGEBRA_ROUTINE bool stap_retrain(const StapJob* job, const StapProblem* p, const StapScratch* s,
                                  float limit)
{
  float kept = 0;
  float changed = 0;
  WEIR_EACH_SUM (k, s->training.count, kept, changed) {
    const float gain = s->scores[k] > limit ? 0.0F : 1.0F;
    changed += fabsf(gain - s->gains[k]);
    kept += s->gains[k] = gain;
  }
  kept = weir_team_sum(kept);
  if (weir_team_sum(changed) == 0) {
    return false;
  }
  stap_factor(job, p, s, s->gains, weir_max(kept, 1));
  return true;
}

WEIR_TEAM void stap_keep_all(const StapScratch* s)
{
  WEIR_EACH (k, s->training.pitch) {
    s->gains[k] = 1;
  }
}

/// Counts, and marks if asked, what the selection for some steering vectors has dropped.
WEIR_TEAM void stap_note_dropped(const StapJob* job, const StapProblem* p, const StapScratch* s,
                                 int vector, int vectors)
{
  const int count = s->training.count;
  algebra_tally(&job->state->adaptation.dropped,
                vectors * (count - team_count_above(s->gains, count, 0)));
  for (int v = vector; job->dropped && v < vector + vectors; ++v) {
    WEIR_EACH (k, count) {
      if (s->gains[k] == 0) { // Other windows hold this cell too, and can only mark it as well.
        algebra_mark(job->dropped + stap_row(&job->design, p, v) + s->training.columns[k]);
      }
    }
  }
}

/// Tyler's fixed point weighs each cell by 1 / xᴴR⁻¹x. It fixes only R's shape, so the gains are
/// made to average 1, which keeps the scale that the loading was chosen for.
WEIR_TEAM void stap_tyler(const StapJob* job, const StapProblem* p, const StapScratch* s)
{
  float total_gain = 0;
  WEIR_EACH (k, s->training.count) {
    total_gain += s->gains[k] = s->scores[k] > 1e-6F ? 1 / s->scores[k] : 0;
  }
  total_gain = weir_team_sum(total_gain);
  stap_factor(job, p, s, s->gains, total_gain > 0 ? total_gain : 1);
}

/// A cell's inner product is lower for being in the covariance, which would hold the first pass's
/// choice in place. So each is scored as if it had been left out.
WEIR_TEAM bool stap_gip(const StapJob* job, const StapProblem* p, const StapScratch* s)
{
  const int count = s->training.count;
  const float kept = (float)team_count_above(s->gains, count, 0);
  WEIR_EACH (k, count) {
    s->scores[k] /= weir_max(1 - s->gains[k] * s->scores[k] / kept, 1e-4F);
  }
  return stap_retrain(job, p, s, team_limit(s->scores, count, stap_keep(&job->design, count)));
}

/// Makes the factor that all of the problem's steering vectors share, and their weights from it.
ALGEBRA_ROUTINE void stap_train(const StapJob* job, const StapProblem* p, const StapScratch* s)
{
  const Stap* const d = &job->design;
  const int count = s->training.count;
  stap_keep_all(s);
  bool trained = false;
  if (d->selection == STAP_LOG_EUCLID) {
    WEIR_EACH (k, count) {
      s->scores[k] = job->scores[s->training.columns[k]];
    }
    trained = stap_retrain(job, p, s, team_limit(s->scores, count, stap_keep(d, count)));
  }
  if (!trained) {
    stap_factor(job, p, s, NULL, (float)count);
  }
  const int passes = d->selection == STAP_GIP     ? GIP_PASSES
                     : d->selection == STAP_TYLER ? TYLER_PASSES
                                                  : 0;
  for (int pass = 0; pass < passes; ++pass) {
    algebra_inner_products(&s->a, &s->training, s->scores);
    if (d->selection == STAP_TYLER) {
      stap_tyler(job, p, s);
    } else if (!stap_gip(job, p, s)) {
      break;
    }
  }
  if (d->selection == STAP_GIP || d->selection == STAP_LOG_EUCLID) {
    stap_note_dropped(job, p, s, 0, stap_vectors(d));
  }
  algebra_fill(&s->a, s->weights, p->steering, stap_vectors(d));
  algebra_weights(&s->a, s->weights, stap_vectors(d), s->sinr);
}

/// The residue above which cells are dropped. Clean residues are exponential, so their median gives
/// their mean. If `wary`, it is infinite unless the outliers' power is three standard deviations
/// more than clean cells would have: clean training is then left whole, and costs no second solve.
WEIR_TEAM float residue_limit(const Stap* d, const float* residues, int count, bool wary)
{
  const float times = d->outlier;
  float limit = 0;
  if (times > 0) {
    const float usual = team_ranked(residues, count, (count + 1) / 2) / 0.6931F;
    limit = times * usual;
    float excess = 0;
    WEIR_EACH_SUM (k, count, excess) {
      excess += residues[k] > limit ? residues[k] : 0;
    }
    const float chance = (float)count * expf(-times);
    // The median's own scatter adds about half to the variance.
    const float variance = 1.5F * chance * (times * times + 2 * times + 2);
    if (weir_team_sum(excess) <= usual * (chance * (times + 1) + 3 * sqrtf(variance)) && wary) {
      return INFINITY;
    }
  }
  return count - team_count_above(residues, count, limit) >= stap_keep(d, count)
             ? limit
             : team_limit(residues, count, stap_keep(d, count));
}

/// Adaptive power residue: drops the cells that one steering vector's weights pass most strongly.
/// `residues` holds their outputs. True if the weights changed, and with them the factor.
ALGEBRA_ROUTINE bool stap_refine(const StapJob* job, const StapProblem* p, const StapScratch* s,
                                 int vector, float* residues)
{
  const int count = s->training.count;
  float* const weights = algebra_vector(&s->a, s->weights, vector);
  int pass = 0;
  stap_keep_all(s);
  for (; pass < APR_PASSES; ++pass) {
    if (pass) {
      algebra_project(&s->a, &s->training, weights, 1, residues);
    }
    WEIR_EACH_APART (k, count) {
      s->scores[k] = weir_power(residues[k], residues[s->training.pitch + k]);
    }
    const float limit = residue_limit(&job->design, s->scores, count, pass == 0);
    if (limit == INFINITY || !stap_retrain(job, p, s, limit)) {
      break;
    }
    algebra_fill(&s->a, weights, p->steering + (ptrdiff_t)vector * s->a.n, 1);
    algebra_weights(&s->a, weights, 1, s->sinr + vector);
  }
  if (pass) {
    stap_note_dropped(job, p, s, vector, 1);
  }
  return pass > 0;
}

#endif
