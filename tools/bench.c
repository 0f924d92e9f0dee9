// `weir bench`: measures speed and quality.
#include "tools/command.h"

#include "dsp/core/kernels.h"
#include "dsp/core/util.h"
#include "server/engine/clock.h"
#include "server/engine/describe.h"
#include "server/engine/log.h"
#include "tools/bench/bench.h"

#include <stdlib.h>
#include <strings.h>

enum { SECONDS, DATA };

static const WeirParam flags[] = {
    [SECONDS] = {"seconds", WEIR_PARAM_REAL, "60", "Length of each paced run.", "s", .low = 0.1,
                 .high = 3600},
    [DATA] = {"data", WEIR_PARAM_PATH, "", "The folder of real recordings. Unset: WEIR_TEST_DATA."},
    {0},
};

typedef enum { NEEDS_NOTHING, NEEDS_DATA, NEEDS_CARD } Need;

// Failover comes last, since its fault leaves the card unusable to this process.
#define BENCHMARKS(X)                                                                              \
  AUDIO_BENCHMARKS(X) ARRAY_BENCHMARKS(X) RADIO_BENCHMARKS(X) X("failover", failover, NEEDS_CARD)

#define ENTRY(name, function, need) {name, need, bench_##function},
#define LISTED(name, function, need) " " name

static const struct {
  const char* name;
  Need need;
  WeirStatus (*run)(Bench* bench, WeirError* error);
} benchmarks[] = {BENCHMARKS(ENTRY)};

static const char* benchmark_name(size_t index)
{
  return index < WEIR_COUNT(benchmarks) ? benchmarks[index].name : NULL;
}

static void print_beside(const char* label, double value, const char* meaning)
{
  if (meaning) {
    printf("   %s %.*f (%s)", label, fabs(value) < 3 ? 2 : 1, value, meaning);
  }
}

void bench_report(Bench* bench, Figure figure)
{
  json_array_append_new(
      bench->figures,
      json_pack("{ss ss ss so so ss? so ss?}", "bench", bench->name, "figure", figure.what, "unit",
                figure.unit, "value", weir_json_number(figure.value), "baseline",
                weir_json_number(figure.baseline), "baseline_is", figure.baseline_is, "floor",
                weir_json_number(figure.floor), "floor_is", figure.floor_is));
  if (!bench->silent) {
    printf("%-9s %-38s %9.*f %-7s", bench->name, figure.what, fabs(figure.value) < 3 ? 2 : 1,
           figure.value, figure.unit);
    print_beside("baseline", figure.baseline, figure.baseline_is);
    print_beside("floor", figure.floor, figure.floor_is);
    putchar('\n');
    fflush(stdout);
  }
}

double bench_best_time(void (*work)(void* context), void* context, int tries)
{
  double best_s = INFINITY;
  for (int i = 0; i < tries; ++i) {
    const double start_s = weir_now();
    work(context);
    best_s = fmin(best_s, weir_now() - start_s);
  }
  return best_s;
}

/// A benchmark that lacks what it needs is an error if it was named, and otherwise skipped.
static WeirStatus run_chosen(Bench* bench, const bool* named, bool all, const char* no_card,
                             WeirError* error)
{
  for (size_t i = 0; i < WEIR_COUNT(benchmarks); ++i) {
    bench->name = benchmarks[i].name;
    const char* const lack = benchmarks[i].need == NEEDS_CARD ? no_card
                             : benchmarks[i].need == NEEDS_DATA && !*bench->data
                                 ? "give --data FOLDER"
                                 : NULL;
    if (lack && named[i]) {
      return weir_fail(error, "%s cannot run: %s", bench->name, lack);
    }
    if (lack && all) {
      weir_log(WEIR_LOG_INFO, "skipping %s: %s", bench->name, lack);
    } else if (named[i] || all) {
      WEIR_TRY(benchmarks[i].run(bench, error));
    }
  }
  return WEIR_OK;
}

static WeirStatus run(const Arguments* arguments, WeirError* error)
{
  const char* names[WEIR_COUNT(benchmarks) + 1] = {NULL};
  bool named[WEIR_COUNT(benchmarks)] = {false};
  for (size_t i = 0; i < WEIR_COUNT(benchmarks); ++i) {
    names[i] = benchmarks[i].name;
  }
  for (size_t i = 0; i < arguments->n_operands; ++i) {
    const int index = weir_name_find(names, arguments->operands[i], "benchmark", error);
    if (index < 0) {
      return WEIR_BAD_INPUT;
    }
    named[index] = true;
  }

  const bool automatic = !arguments->device || !strcasecmp(arguments->device, "auto");
  const char* const wanted = automatic ? "cuda" : arguments->device;
  WeirDevice device = {0};
  WeirCardInfo card;
  WeirError no_card = {"it needs a card"};
  if (weir_device_choose(wanted, &device, &card, automatic ? &no_card : error) != WEIR_OK &&
      !automatic) {
    return WEIR_FAILED;
  }
  const char* const data =
      arguments->given[DATA] ? weir_value_text(&arguments->values[DATA]) : getenv("WEIR_TEST_DATA");
  Bench bench = {.device = device.backend ? wanted : "cpu",
                 .data = data ? data : "",
                 .seconds = arguments->values[SECONDS].number,
                 .figures = json_array(),
                 .silent = arguments->json};
  const char* const simd = weir_simd_names[weir_simd_best()];
  weir_log(WEIR_LOG_INFO, "CPU kernels: %s; card: %s", simd, device.backend ? card.name : "none");
  const WeirStatus status = run_chosen(&bench, named, !arguments->n_operands,
                                       device.backend ? NULL : no_card.text, error);
  if (status == WEIR_OK && arguments->json) {
    print_json(json_pack("{ss ss? sO}", "simd", simd, "card", device.backend ? card.name : NULL,
                         "figures", bench.figures));
  }
  json_decref(bench.figures);
  return status;
}

const Command bench_command = {
    .name = "bench",
    .usage = "[NAME]...",
    .help =
        "Measures speed and quality, beside a baseline and a floor where there is one:" BENCHMARKS(
            LISTED) ".",
    .flags = flags,
    .most_operands = SIZE_MAX,
    .run = run,
    .operand = benchmark_name,
};
