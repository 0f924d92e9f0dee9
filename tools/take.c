#include "tools/take.h"

#include "dsp/audio/spectra.h"
#include "dsp/audio/sweep.h"
#include "dsp/core/util.h"
#include "server/engine/log.h"
#include "server/formats/sound.h"
#include "tools/order.h"
#include "tools/rig.h"
#include "tools/sections.h"

#include <stdlib.h>
#include <string.h>

/// The sum of a file's channels.
typedef struct {
  const char* path;
  WeirFormat format;
  size_t length;
  float* samples;
} Mix;

static WeirStatus add_channels(Mix* mix, WeirSoundReader* reader, WeirError* error)
{
  enum { CHUNK_SAMPLES = 8 * WEIR_MAX_CHANNELS };
  float chunk[CHUNK_SAMPLES];
  const size_t channels = weir_audio_channels(&mix->format);
  for (size_t done = 0, count = 1; count && done < mix->length; done += count) {
    count = WEIR_MIN(mix->length - done, CHUNK_SAMPLES / channels);
    WEIR_TRY(weir_sound_read(reader, chunk, &count, error));
    for (size_t i = 0; i < count * channels; ++i) {
      mix->samples[done + i / channels] += weir_sane(chunk[i]);
    }
  }
  return WEIR_OK;
}

static WeirStatus read_mix(Mix* mix, WeirError* error)
{
  enum { MOST_FRAMES = 1 << 26 };
  WeirSoundReader* reader = NULL;
  WeirSoundInfo info;
  WEIR_TRY(weir_sound_open(mix->path, &reader, &info, error));
  mix->format = info.format;
  mix->length = (size_t)info.length;
  const WeirStatus status =
      info.length < 1 || info.length > MOST_FRAMES
          ? weir_refuse(error, "%s: needs to be a file of 1 to %d frames", mix->path, MOST_FRAMES)
      : (mix->samples = calloc(mix->length, sizeof(float))) ? add_channels(mix, reader, error)
                                                            : weir_no_memory(error);
  weir_sound_close(reader);
  return status;
}

/// Opens a block with the section's settings, for its signal and its timing.
static WeirStatus open_sweeper(Rig* rig, WeirSection* sweep, const Mix* played, WeirError* error)
{
  static const char* const keys[] = {"speakers", "sweep_s", "tail_ms", "lead_s",
                                     "level_db", "low_hz",  "high_hz"};
  char texts[WEIR_COUNT(keys)][64];
  const char* settings[WEIR_COUNT(keys) + 2] = {"sweep.mic=0"};
  for (size_t i = 0; i < WEIR_COUNT(keys); ++i) {
    snprintf(texts[i], sizeof texts[i], "sweep.%s=%.17g", keys[i],
             section_value(sweep, keys[i])->number);
    settings[i + 1] = texts[i];
  }
  return rig_open(rig, &(RigSpec){"sweep", settings, "cpu", 64}, &played->format, 0, error);
}

/// Allows for a file that was turned into 16 bits.
static bool was_played(const Sweeper* sweeper, const Mix* played)
{
  double apart = 0;
  double size = 0;
  for (int64_t n = 0; n < WEIR_MAX((int64_t)played->length, sweeper_end(sweeper)); ++n) {
    const int64_t at = (n - sweeper->lead) % sweeper->turn;
    const bool sounds = n >= sweeper->lead && n < sweeper_end(sweeper) && at < sweeper->length;
    const double expected = sounds ? sweeper->signal[at] : 0;
    apart += pow((n < (int64_t)played->length ? played->samples[n] : 0) - expected, 2);
    size += expected * expected;
  }
  return apart < 1e-3 * size;
}

/// The recording's power after a filter that turns a sweep into a click. A sweep's own power falls
/// as 1 / f, which the filter makes up for. Returns `samples`, which the spectra own.
static float* compress(const WeirSpectra* spectra, const Sweeper* sweeper, const Mix* recording)
{
  const size_t bins = spectra->bins;
  float* const filter = weir_spectra_array(spectra, 0);
  float* const heard = weir_spectra_array(spectra, 1);
  weir_spectra_forward(spectra, sweeper->signal, (size_t)sweeper->length, filter);
  weir_spectra_forward(spectra, recording->samples, recording->length, heard);
  for (size_t k = 0; k < bins; ++k) {
    const float slope = (float)k / (float)bins;
    const float re = slope * (heard[k] * filter[k] + heard[bins + k] * filter[bins + k]);
    heard[bins + k] = slope * (heard[bins + k] * filter[k] - heard[k] * filter[bins + k]);
    heard[k] = re;
  }
  float* const powers = weir_spectra_inverse(spectra, heard);
  for (size_t n = 0; n < recording->length; ++n) {
    powers[n] *= powers[n];
  }
  return powers;
}

/// The compressed recording, looked at through windows of `near` samples.
typedef struct {
  const Sweeper* sweeper;
  const float* powers;
  int64_t length, near;
  float* peaks; ///< Of each whole window from the start, once they are known.
  float floor;  ///< A window's peak that stands out from the noise.
} Clicks;

/// The highest power from one sample to before another; 0 if it does not stand out.
static float peak_in(const Clicks* clicks, int64_t from, int64_t end)
{
  float peak = 0;
  end = WEIR_MIN(end, clicks->length);
  for (int64_t n = WEIR_MAX(from, 0); n < end;) {
    const bool whole = clicks->peaks && n + clicks->near <= end && n % clicks->near == 0;
    peak = fmaxf(peak, whole ? clicks->peaks[n / clicks->near] : clicks->powers[n]);
    n += whole ? clicks->near : 1;
  }
  return peak > clicks->floor ? peak : 0;
}

/// From the quieter windows, since long tails may fill half of them. A subwoofer's click is 50 dB
/// under that of a full range. `room` holds two floats for each window.
static void find_floor(Clicks* clicks, float* room)
{
  size_t count = 0;
  for (int64_t start = 0; start < clicks->length; start += clicks->near) {
    room[count++] = peak_in(clicks, start, start + clicks->near);
  }
  clicks->peaks = memcpy(room + count, room, count * sizeof *room);
  qsort(room, count, sizeof *room, floats_rising);
  clicks->floor = fmaxf(10 * room[count / 3], 1e-7F * room[count - 1]);
}

/// Where, in the first turn, a span starts that holds the most of every turn's sound; of equals,
/// the nearest to being in step. Each turn has a vote, so that a quiet loudspeaker counts too.
static int64_t find_span(const Clicks* clicks, int64_t span)
{
  const Sweeper* const sweeper = clicks->sweeper;
  int64_t best = 0;
  double most = 0;
  for (int64_t start = 0; start < clicks->length; start += clicks->near / 2) {
    double votes = 0;
    for (int64_t turn = 0; turn < sweeper->speakers; ++turn) {
      const int64_t from = start + turn * sweeper->turn;
      votes += pow(peak_in(clicks, from, from + span), 0.25);
    }
    votes *= 1 - 1e-3 * (double)llabs(start - sweeper->lead) / (double)clicks->length;
    best = votes > most ? start : best;
    most = fmax(most, votes);
  }
  return best;
}

/// The first sample from `at` on that reaches a power, which one must.
static int64_t first_reaching(const Clicks* clicks, int64_t at, float power)
{
  while (peak_in(clicks, at, at + 1) < power) {
    ++at;
  }
  return at;
}

/// Where the earliest sound of any turn arrives, in the first turn. Counts the turns that are
/// heard. A sound starts before its peak, but after its harmonics, which come a tenth of a sweep
/// early.
static int64_t find_arrival(const Clicks* clicks, int* heard)
{
  const Sweeper* const sweeper = clicks->sweeper;
  const int64_t span = sweeper->turn - sweeper->length + clicks->near;
  const int64_t first = find_span(clicks, span);
  const int64_t rise = WEIR_MIN(WEIR_MAX(2 * clicks->near, sweeper->length / 16), span);
  int64_t arrival = INT64_MAX;
  for (int64_t turn = 0; turn < sweeper->speakers; ++turn) {
    const int64_t offset = turn * sweeper->turn;
    const float peak = peak_in(clicks, first + offset, first + offset + span);
    if (peak > 0) {
      const int64_t top = first_reaching(clicks, first + offset, peak);
      const int64_t onset = first_reaching(clicks, top - rise, 0.01F * peak);
      arrival = WEIR_MIN(arrival, onset - offset);
      ++*heard;
    }
  }
  return arrival;
}

static WeirStatus set_lead(WeirSection* sweep, const Sweeper* sweeper, const Mix* recording,
                           WeirError* error)
{
  const double rate_hz = recording->format.rate_hz;
  WeirSpectra spectra;
  const WeirStatus status =
      weir_spectra_open(&spectra, recording->length + (size_t)sweeper->length, 2, error);
  int heard = 0;
  int64_t arrival = 0;
  if (status == WEIR_OK) {
    Clicks clicks = {sweeper, compress(&spectra, sweeper, recording), (int64_t)recording->length,
                     (int64_t)(0.05 * rate_hz)};
    find_floor(&clicks, weir_spectra_array(&spectra, 0));
    arrival = find_arrival(&clicks, &heard);
  }
  weir_spectra_close(&spectra);
  WEIR_TRY(status);
  if (!heard) {
    return weir_refuse(error, "%s: the sweeps cannot be heard in it", recording->path);
  }
  // A recording that is in step with the sweeps keeps its true delays.
  const int64_t tail = sweeper->turn - sweeper->length;
  const int64_t margin = WEIR_MIN((int64_t)(0.01 * rate_hz), tail / 8);
  if (arrival >= sweeper->lead - margin / 8 && arrival <= sweeper->lead + tail / 4) {
    return WEIR_OK;
  }
  if (heard < sweeper->speakers) {
    return weir_refuse(error,
                       "%s: only %d of the %d sweeps can be heard whole, and it did not start with "
                       "them, so which is which is not known",
                       recording->path, heard, sweeper->speakers);
  }
  weir_log(WEIR_LOG_INFO,
           "%s is %.3f s %s, so it is lined up by its first sound, and the delay that all the "
           "responses share is not known",
           recording->path, fabs((double)(arrival - sweeper->lead)) / rate_hz,
           arrival > sweeper->lead ? "early" : "late");
  return section_set_number(sweep, "lead_s", (double)WEIR_MAX(arrival - margin, 0) / rate_hz,
                            error);
}

static WeirStatus line_up(Mix* recording, Mix* played, Rig* rig, WeirSection* sweep,
                          WeirError* error)
{
  WEIR_TRY(read_mix(recording, error));
  WEIR_TRY(read_mix(played, error));
  if (recording->format.rate_hz != played->format.rate_hz) {
    return weir_refuse(error, "%s is at %g Hz and %s at %g; resample the recording to that first",
                       recording->path, recording->format.rate_hz, played->path,
                       played->format.rate_hz);
  }
  if (section_value(sweep, "repeats")->number > 1) {
    return weir_refuse(error,
                       "--repeats: rounds from two clocks do not add up; use a longer --sweep-s");
  }
  if (section_value(sweep, "speakers")->number == 1) {
    WEIR_TRY(
        section_set_number(sweep, "speakers", (double)weir_audio_channels(&played->format), error));
  }
  WEIR_TRY(open_sweeper(rig, sweep, played, error));
  const WeirInstance* const block = weir_chain_instance(rig->placement.chain, 0);
  const Sweeper sweeper = sweeper_over(block->setup, &(WeirLayout){block->state, 0});
  return was_played(&sweeper, played)
             ? set_lead(sweep, &sweeper, recording, error)
             : weir_refuse(error,
                           "%s does not hold these sweeps; give the flags that it was written "
                           "with, such as --speakers, --sweep-s, --tail-ms and --level-db",
                           played->path);
}

WeirStatus take_line_up(const char* recording, const char* played, WeirSection* sweep,
                        WeirError* error)
{
  Mix mixes[] = {{recording}, {played}};
  Rig rig = {0};
  const WeirStatus status = line_up(&mixes[0], &mixes[1], &rig, sweep, error);
  rig_close(&rig);
  free(mixes[0].samples);
  free(mixes[1].samples);
  return status;
}
