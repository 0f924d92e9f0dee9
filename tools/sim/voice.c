// Each syllable is a pulse train with a gliding pitch, or a hiss, through three resonators.
#include "tools/sim/voice.h"

#include "dsp/core/util.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { FORMANTS = 3 };

static double between(WeirNoise* noise, double low, double high)
{
  return low + (high - low) * weir_noise_uniform(noise);
}

static void scale_to(float* samples, size_t count, double rms)
{
  double energy = 1e-30;
  for (size_t n = 0; n < count; ++n) {
    energy += (double)samples[n] * samples[n];
  }
  const float scale = (float)(rms * sqrt((double)count / energy));
  for (size_t n = 0; n < count; ++n) {
    samples[n] *= scale;
  }
}

static void utter(WeirNoise* noise, float* samples, size_t count, double rate_hz, double pitch_hz)
{
  static const double ranges_hz[FORMANTS][2] = {{300, 800}, {900, 2200}, {2300, 3200}};
  const bool hiss = weir_noise_uniform(noise) < 0.2;
  const double first_hz = pitch_hz * between(noise, 0.8, 1.3);
  const double glide_hz = pitch_hz * between(noise, -0.25, 0.15);
  const double radius = exp(-WEIR_PI * (hiss ? 900 : 110) / rate_hz);
  double feedback[FORMANTS];
  double past[FORMANTS][2] = {{0}};
  for (int i = 0; i < FORMANTS; ++i) {
    const double centre_hz = between(noise, ranges_hz[i][0], ranges_hz[i][1]) + (hiss ? 3000 : 0);
    feedback[i] = 2 * radius * cos(2 * WEIR_PI * fmin(centre_hz / rate_hz, 0.45));
  }
  double phase = 0;
  for (size_t n = 0; n < count; ++n) {
    const double progress = (double)n / (double)count;
    phase += (first_hz + glide_hz * progress) / rate_hz;
    const double drive = (hiss ? 0 : floor(phase)) + 0.02 * weir_noise_sample(noise);
    phase -= floor(phase);
    double sum = 0;
    for (int i = 0; i < FORMANTS; ++i) {
      const double now = drive + feedback[i] * past[i][0] - radius * radius * past[i][1];
      sum += (now - past[i][1]) / (1 + 2 * i);
      past[i][1] = past[i][0];
      past[i][0] = now;
    }
    samples[n] = (float)(sum * sqrt(sin(WEIR_PI * progress)));
  }
  scale_to(samples, count, (hiss ? 0.3 : 1) * between(noise, 0.5, 1));
}

void voice_fill(WeirNoise* noise, float* samples, size_t count, double rate_hz, double pitch_hz,
                float rms)
{
  memset(samples, 0, count * sizeof *samples);
  for (size_t at = 0; at < count;) {
    const size_t length = (size_t)(between(noise, 0.1, 0.3) * rate_hz);
    utter(noise, samples + at, WEIR_MIN(length, count - at), rate_hz, pitch_hz);
    at += length + (weir_noise_uniform(noise) < 0.15 ? (size_t)(0.35 * rate_hz) : 0);
  }
  scale_to(samples, count, rms);
}
