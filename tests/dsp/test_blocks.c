// The one harness: every block in the list is held to the contract, with its defaults and with each
// of its switches flipped. The input is a small room, so that a block that learns has work to do.
#include "tests/support/support.h"

#include "dsp/core/kernels.h"
#include "dsp/core/memory.h"

#include <stdio.h>

enum { SPEAKERS = 1, MICS = 3, CHANNELS = SPEAKERS + MICS, RATE_HZ = 16000, STEPS = 2 * RATE_HZ };

/// How closely other instruction sets and the card must follow the plain CPU code: the energy of
/// the difference, against that of the input.
static const double tolerance_db = -80;

typedef struct {
  const WeirBlock* block;
  char flip[96];
} Case;

static Room room;
static _Thread_local volatile size_t allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
void __sanitizer_malloc_hook(const volatile void* memory, size_t size);
void __sanitizer_malloc_hook(const volatile void* memory, size_t size)
{
  (void)memory;
  (void)size;
  ++allocations;
}
#else
// NOLINTBEGIN: these stand in for the C library's, in every library that is loaded.
#define COUNTED(name, target, parameters, arguments)                                               \
  void* target parameters;                                                                         \
  void* name parameters;                                                                           \
  void* name parameters                                                                            \
  {                                                                                                \
    ++allocations;                                                                                 \
    return target arguments;                                                                       \
  }
COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, __libc_realloc, (void* old, size_t size), (old, size))
COUNTED(memalign, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND
#endif

static void open_case(Rig* rig, const Case* test, const char* device, size_t period, size_t threads)
{
  const char* const settings[] = {test->flip[0] ? test->flip : NULL, NULL};
  assert_ok(rig_open(rig, &(RigSpec){test->block->name, settings, device, period, threads},
                     &room.format, 0, &error));
}

static void run_case(Rig* rig, const Case* test, const char* device, size_t threads,
                     const WeirFrame* input)
{
  open_case(rig, test, device, 4096, threads);
  assert_ok(rig_process(rig, input, &error));
}

static size_t outputs_of(const Rig* rig)
{
  return weir_audio_channels(&weir_plan_output(rig->plan)->format);
}

/// Closes `other`, after checking how far its output is from `reference`'s.
static void compare(Rig* other, const Rig* reference, double most_db)
{
  const size_t steps = reference->output.steps;
  const size_t outputs = outputs_of(reference);
  const WeirFrame input = audio_from_channel(room.signals, CHANNELS - outputs);
  assert_below(difference_db(&other->output, &reference->output, outputs, 0, steps) -
                   energy_ratio_db(&input, &reference->output, outputs, 0, steps),
               most_db);
  rig_close(other);
}

static void simd_and_threads_match_plain(void** state)
{
  Rig plain;
  Rig other;
  weir_simd_use(WEIR_PLAIN);
  run_case(&plain, *state, "cpu", 1, &room.signals);
  run_case(&other, *state, "cpu", 3, &room.signals);
  compare(&other, &plain, -INFINITY);
  for (int simd = WEIR_AVX2; simd < WEIR_N_SIMD && weir_simd_use((WeirSimd)simd); ++simd) {
    run_case(&other, *state, "cpu", 1, &room.signals);
    compare(&other, &plain, tolerance_db);
  }
  rig_close(&plain);
}

static void card_matches_cpu(void** state)
{
  Rig cpu;
  Rig card;
  run_case(&cpu, *state, "cpu", 1, &room.signals);
  run_case(&card, *state, "cuda", 1, &room.signals);
  compare(&card, &cpu, tolerance_db);
  rig_close(&cpu);
}

static void reset_forgets_everything(void** state)
{
  static const char* const devices[] = {"cpu", "cuda"};
  for (size_t i = 0; i < WEIR_COUNT(devices); ++i) {
    Rig fresh;
    Rig used;
    run_case(&fresh, *state, devices[i], 1, &room.signals);
    run_case(&used, *state, devices[i], 1, &room.signals);
    assert_ok(weir_chain_restart(used.placement.chain, NULL, &error));
    assert_ok(rig_process(&used, &room.signals, &error));
    compare(&used, &fresh, -INFINITY);
    rig_close(&fresh);
  }
}

/// The rig takes the reported latency out, so an impulse must come back where it went in.
static void latency_is_as_reported(void** state)
{
  enum { AT = 8192 };
  const WeirFrame impulse = silence(CHANNELS, STEPS);
  weir_audio_row(&impulse, CHANNELS - 1)[AT] = 0.5F;
  Rig rig;
  run_case(&rig, *state, "cpu", 1, &impulse);
  const float* const row = weir_audio_row(&rig.output, outputs_of(&rig) - 1);
  size_t peak = 0;
  for (size_t n = 0; n < rig.output.steps; ++n) {
    peak = fabsf(row[n]) > fabsf(row[peak]) ? n : peak;
  }
  assert_int_equal(peak, weir_stream_steps(weir_plan_output(rig.plan), AT));
  rig_close(&rig);
  free(impulse.data[0]);
}

/// Calls the block itself, in uneven pieces, with guards round its state and each piece of output.
static void any_split_stays_in_bounds_without_allocating(void** state)
{
  enum { GUARD = 4096, MARK = 0xA5 };
  Rig rig;
  run_case(&rig, *state, "cpu", 1, &room.signals);
  const WeirSetup* const setup = &rig.plan->stages[0].setup;
  const size_t hops = STEPS / setup->hop;
  WeirFrame out = silence(outputs_of(&rig), hops * setup->hop_out + 1);
  unsigned char* const memory = weir_alloc(setup->state_bytes + 2 * (size_t)GUARD);
  memset(memory, MARK, setup->state_bytes + 2 * (size_t)GUARD);
  WeirEvents events = {0};
  WeirInstance instance = {setup, memory + GUARD, &events};
  const size_t before_create = allocations;
  free(weir_alloc(1));
  assert_true(allocations > before_create);
  assert_ok(setup->block->create ? setup->block->create(&instance, &error) : WEIR_OK);

  const size_t before = allocations;
  const unsigned long mode = weir_denormals_flush();
  weir_block_reset(&instance);
  size_t made = 0;
  for (size_t done = 0, count = 1; done < hops; done += count, count = count * 7 % 11) {
    count = WEIR_MIN(count, hops - done);
    const WeirFrame in =
        weir_frame_slice(&setup->in, &room.signals, done * setup->hop, count * setup->hop);
    WeirFrame piece = weir_frame_slice(&setup->out, &out, made, count * setup->hop_out);
    setup->block->process(&instance, &in, &piece);
    made += piece.steps;
    for (size_t channel = 0; channel < outputs_of(&rig); ++channel) {
      assert_between(weir_audio_row(&out, channel)[made], 0, 0);
    }
  }
  weir_denormals_restore(mode);
  assert_int_equal(allocations, before);

  for (size_t i = 0; i < GUARD; ++i) {
    assert_true(memory[i] == MARK && memory[GUARD + setup->state_bytes + i] == MARK);
  }
  out = weir_frame_slice(&setup->out, &out, setup->latency, made - setup->latency);
  assert_below(difference_db(&out, &rig.output, outputs_of(&rig), 0, out.steps), -INFINITY);
  if (setup->block->destroy) {
    setup->block->destroy(&instance);
  }
  free(out.data[0] - setup->latency * sizeof(float));
  free(memory);
  rig_close(&rig);
}

static void damaged_input_gives_sound_output(void** state)
{
  static const float damage[] = {NAN, INFINITY, -INFINITY, 3e38F, 9e4F, 1e-42F, 0};
  static const char* const devices[] = {"cpu", "cuda"};
  const WeirFrame input = silence(CHANNELS, STEPS);
  weir_frame_copy(&room.format, &input, &room.signals);
  for (size_t i = 0; i < WEIR_COUNT(damage) * CHANNELS; ++i) {
    for (size_t n = 0; n < 300; ++n) {
      weir_audio_row(&input, i % CHANNELS)[1000 + 500 * i + n] = damage[i / CHANNELS];
    }
  }
  const WeirFrame quiet = silence(CHANNELS, STEPS);
  for (size_t i = 0; i < 2 * WEIR_COUNT(devices); ++i) {
    Rig rig;
    run_case(&rig, *state, devices[i / 2], 1, i % 2 ? &quiet : &input);
    for (size_t channel = 0; channel < outputs_of(&rig); ++channel) {
      for (size_t n = 0; n < rig.output.steps; ++n) {
        assert_below(fabsf(weir_audio_row(&rig.output, channel)[n]), i % 2 ? 0 : 1e6);
      }
    }
    rig_close(&rig);
  }
  free(quiet.data[0]);
  free(input.data[0]);
}

/// State saved on the card and loaded on the CPU, at another period, must do as well as the
/// original does when the input comes again, and clearly better than none.
static void saved_state_moves(void** state)
{
  const Case* const test = *state;
  Rig original;
  Rig loaded;
  Rig fresh;
  WeirBlob* states = NULL;
  run_case(&original, test, "cuda", 1, &room.signals);
  assert_ok(weir_chain_fetch_all(original.placement.chain, &error));
  assert_ok(weir_chain_save(original.placement.chain, &states, &error));
  open_case(&loaded, test, "cpu", 64, 1);

  --states[0].size;
  assert_int_equal(weir_chain_restart(loaded.placement.chain, states, &error), WEIR_BAD_INPUT);
  ++states[0].size;
  assert_ok(weir_chain_restart(loaded.placement.chain, states, &error));
  assert_ok(rig_process(&loaded, &room.signals, &error));
  run_case(&fresh, test, "cpu", 1, &room.signals);
  assert_above(energy_ratio_db(&fresh.output, &loaded.output, outputs_of(&fresh), 0, STEPS / 8),
               15);
  weir_states_free(states, 1);
  rig_close(&fresh);
  rig_close(&loaded);
  rig_close(&original);
}

static int run_group(Case* test)
{
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(simd_and_threads_match_plain, test),
      cmocka_unit_test_prestate(card_matches_cpu, test),
      cmocka_unit_test_prestate(reset_forgets_everything, test),
      cmocka_unit_test_prestate(latency_is_as_reported, test),
      cmocka_unit_test_prestate(any_split_stays_in_bounds_without_allocating, test),
      cmocka_unit_test_prestate(damaged_input_gives_sound_output, test),
      cmocka_unit_test_prestate(saved_state_moves, test),
  };
  printf("%s %s\n", test->block->name, test->flip);
  return _cmocka_run_group_tests(test->block->name, tests, WEIR_COUNT(tests) - !test->block->save,
                                 NULL, NULL);
}

int main(void)
{
  const RoomSpec spec = {SPEAKERS, MICS, RATE_HZ, (double)STEPS / RATE_HZ, 256, -50, .seed = 1};
  if (room_simulate(&spec, &room, &error) != WEIR_OK) {
    return 1;
  }
  int failed = 0;
  for (const WeirBlock* const* block = weir_blocks; *block; ++block) {
    Case test = {*block};
    failed += run_group(&test);
    for (const WeirParam* param = (*block)->params; param->name; ++param) {
      if (param->type == WEIR_PARAM_BOOL) {
        snprintf(test.flip, sizeof test.flip, "%s.%s=%s", (*block)->name, param->name,
                 strcmp(param->preset, "on") ? "on" : "off");
        failed += run_group(&test);
      }
    }
  }
  room_clear(&room);
  return failed != 0;
}
