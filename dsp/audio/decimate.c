// Decimation by a whole factor M: y[channel][m] = Σ h[n]·x[channel][M·m − n].
//
// h is a linear-phase Kaiser low-pass, flat to 0.8 of the new Nyquist frequency and 90 dB down from
// that frequency on.
#include "dsp/audio/decimate.h"

#include "dsp/core/pool.h"

#include <liquid/liquid.h>

enum { FACTOR };

static const WeirParam params[] = {
    [FACTOR] = {"factor", WEIR_PARAM_INT, "2", "Input samples for each output sample.", .low = 2,
                .high = 256},
    {0},
};

static WeirStatus configure(WeirSetup* setup, WeirError* error)
{
  WEIR_TRY(weir_audio_require(&setup->in, error));
  setup->hop = (size_t)setup->values[FACTOR].number;
  setup->out =
      weir_audio_format(weir_audio_channels(&setup->in), setup->in.rate_hz / (double)setup->hop);
  setup->out.epoch_s = setup->in.epoch_s;
  setup->latency = DECIMATE_REACH;
  WeirLayout layout = {0};
  setup->history = (size_t)decimator_over(setup, &layout).n_taps;
  setup->state_bytes = layout.used;
  return WEIR_OK;
}

static void reset(WeirInstance* self)
{
  const Decimator decimator = decimator_over(self->setup, &(WeirLayout){self->state, 0});
  const float cutoff = 0.45F / (float)decimator.factor;
  liquid_firdes_kaiser((unsigned)decimator.n_taps, cutoff, 96.0F, 0.0F, decimator.taps);
  double sum = 0;
  for (int n = 0; n < decimator.n_taps; ++n) {
    sum += decimator.taps[n];
  }
  for (int n = 0; n < decimator.n_taps; ++n) {
    decimator.taps[n] = (float)(decimator.taps[n] / sum);
  }
}

typedef struct {
  Decimator decimator;
  const WeirFrame* in;
  WeirFrame* out;
} Job;

static void run_channel(void* context, size_t channel, size_t thread)
{
  (void)thread;
  const Job* const job = context;
  decimate_channel(&job->decimator, (int)channel, weir_audio_row(job->in, channel),
                   weir_audio_row(job->out, channel), (int)job->out->steps);
}

static void process(WeirInstance* self, const WeirFrame* in, WeirFrame* out)
{
  Job job = {decimator_over(self->setup, &(WeirLayout){self->state, 0}), in, out};
  weir_pool_run(self->pool, run_channel, &job, weir_audio_channels(&self->setup->in));
}

const WeirBlock weir_decimate_block = {
    .name = "decimate",
    .help = "Lowers the sample rate by a whole factor, behind a 90 dB anti-alias filter.",
    .params = params,
    .configure = configure,
    .reset = reset,
    .process = process,
};
