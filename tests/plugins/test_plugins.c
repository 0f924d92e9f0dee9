// The plugins' manners. Each test needs a new process and an empty folder: give its name as the
// argument.
#include "tests/plugins/host.h"

#include "server/engine/clock.h"
#include "tests/plugins/frail_card.h"
#include "tests/plugins/sounds.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define IR "urn:weir:lv2:ir"
#define CONFIG "urn:weir:lv2:config"

enum { SECOND = HOST_RATE, TWO_SECONDS = 2 * SECOND };
enum { RUNNING, NO_FILE, LOADING, REFUSED, NO_GPU, GPU_LOST, PENDING };

static const char* here(const char* name)
{
  static char path[2 * PATH_MAX];
  char folder[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getcwd(folder, sizeof folder), name);
  return path;
}

static Host* open_canceller(HostKind kind)
{
  Host* const host = host_open("canceller-mono", kind);
  *host_port(host, "tail_ms") = 32;
  *host_port(host, "max_delay_ms") = 0;
  *host_port(host, "suppress") = 0;
  *host_port(host, "device") = 1;
  return host;
}

/// Opens and activates a plugin, and gives it a file before its first frame.
static Host* open_with(const char* name, const char* property, const char* file, float device)
{
  Host* const host = host_open(name, HOST_NO_WORKER);
  *host_port(host, "device") = device;
  lilv_instance_activate(host->instance);
  host_send(host, property, here(file));
  return host;
}

static void finish(Host* host)
{
  lilv_instance_deactivate(host->instance);
  host_close(host);
}

/// Makes calls of no frames until a reading that the keeper makes lies in a range.
static void await_reading(Host* host, const char* symbol, float low, float high)
{
  const WeirFrame nothing = own(silence(host->n_in, 1));
  const float* const reading = host_port(host, symbol);
  for (const double until = weir_now() + 60; weir_now() < until; usleep(1000)) {
    host_call(host, &nothing, &nothing, 0, 0);
    if (*reading >= low && *reading <= high) {
      break;
    }
  }
  assert_between(*reading, low, high);
}

static void any_block_size_in_place(void** state)
{
  (void)state;
  static const size_t sizes[] = {1, 333, 0, 2, 64, 63, 1, 1500, 65, 256, 7};
  const WeirFrame filters = make_filters("ir.wav", 4, 1);
  const WeirFrame sound = own(white_noise(2, 6000, 2));
  const WeirFrame expected = convolved(&sound, &filters, 2, HOST_BLOCK);
  Host* const host = open_with("convolver-true-stereo", IR, "ir.wav", 1);
  for (size_t at = 0, i = 0, steps = 0; at < sound.steps; at += steps, ++i) {
    steps = WEIR_MIN(sizes[i % WEIR_COUNT(sizes)], sound.steps - at);
    host_call(host, &sound, &sound, at, steps);
    assert_between(*host_port(host, "latency"), HOST_BLOCK, HOST_BLOCK);
  }
  assert_below(difference_db(&sound, &expected, 2, 0, sound.steps), -120);
  assert_between(*host_port(host, "level_in_db"), -20, 6);
  finish(host);
}

static void wide_convolvers_route_every_filter(void** state)
{
  (void)state;
  for (size_t channels = 8; channels <= 16; channels *= 2) {
    const WeirFrame filters = make_filters("ir.wav", channels * channels, 3);
    const WeirFrame in = own(white_noise(channels, 320, 4));
    const WeirFrame expected = convolved(&in, &filters, channels, HOST_BLOCK);
    Host* const host =
        open_with(channels == 8 ? "convolver-8x8" : "convolver-16x16", IR, "ir.wav", 1);
    host_run(host, &in, &in, 0, in.steps);
    assert_below(difference_db(&in, &expected, channels, 0, in.steps), -120);
    finish(host);
  }
}

static void bypass_and_gains_fade(void** state)
{
  (void)state;
  write_text("ir.txt", "-1\n");
  const WeirFrame in = tone(SECOND / 2);
  const WeirFrame out = own(silence(2, in.steps));
  const WeirFrame dry = delayed(&in, 2, HOST_BLOCK);
  Host* const host = open_with("convolver-stereo", IR, "ir.txt", 1);
  host_run(host, &in, &out, 0, 1064);
  *host_port(host, "enabled") = 0;
  host_run(host, &in, &out, 1064, 3000);
  *host_port(host, "enabled") = 1;
  host_run(host, &in, &out, 3000, 5000);
  *host_port(host, "wet") = 0.5F;
  *host_port(host, "dry") = 2;
  *host_port(host, "gain_db") = 20 * log10f(1 / 1.5F);
  host_run(host, &in, &out, 5000, in.steps);
  assert_below(largest_step(&out), 0.025);
  assert_below(difference_db(&out, &dry, 2, 1500, 3000), -200);
  assert_between(difference_db(&out, &dry, 2, 3500, 5000), 6.01, 6.03);
  assert_below(difference_db(&out, &dry, 2, 5500, in.steps), -120);
  finish(host);
}

static void files_load_on_the_worker(void** state)
{
  (void)state;
  write_text("ir.txt", "0\n0\n0\n1\n");
  make_filters("three.wav", 3, 5);
  const WeirFrame in = tone(SECOND / 2);
  const WeirFrame out = own(silence(2, in.steps));
  Host* const host = host_open("convolver-true-stereo", HOST_FULL);
  *host_port(host, "device") = 1;
  lilv_instance_activate(host->instance);
  host_send(host, IR, here("ir.txt"));
  host_run(host, &in, &out, 0, 1000);
  assert_between(*host_port(host, "status"), NO_FILE, NO_FILE);
  assert_true(host_work(host));
  host_run(host, &in, &out, 1000, 4000);
  assert_between(*host_port(host, "status"), RUNNING, RUNNING);
  assert_string_equal(host->told, here("ir.txt"));

  // A file that does not fit changes nothing, and the host is told which one is in use.
  const size_t n_told = host->n_told;
  host_send(host, IR, here("three.wav"));
  host_run(host, &in, &out, 4000, 5000);
  assert_true(host_work(host));
  host_run(host, &in, &out, 5000, 6000);
  assert_between(*host_port(host, "status"), REFUSED, REFUSED);
  assert_non_null(strstr(host_log, "three.wav: it has 3 channels"));
  host_send(host, NULL, NULL);
  host_run(host, &in, &out, 6000, in.steps);
  assert_int_equal(host->n_told, n_told + 2);
  assert_string_equal(host->told, here("ir.txt"));

  const WeirFrame before = delayed(&in, 2, HOST_BLOCK);
  const WeirFrame after = delayed(&in, 2, HOST_BLOCK + 3);
  assert_below(difference_db(&out, &before, 2, 0, 1000), -200);
  assert_below(difference_db(&out, &after, 2, 2000, in.steps), -120);
  assert_below(largest_step(&out), 0.02);
  finish(host);
}

static void real_time_does_not_wait_for_a_file(void** state)
{
  (void)state;
  // The keeper cannot get past opening this until the test lets it.
  assert_int_equal(mkfifo("slow.yaml", 0600), 0);
  const WeirFrame in = tone(2000);
  const WeirFrame out = own(silence(2, in.steps));
  const WeirFrame dry = delayed(&in, 2, HOST_BLOCK);
  Host* const host = open_with("pipeline-2", CONFIG, "slow.yaml", 1);
  *host_port(host, "freewheel") = 0;
  host_run(host, &in, &out, 0, in.steps);
  assert_below(difference_db(&out, &dry, 2, 0, in.steps), -200);
  await_reading(host, "status", LOADING, LOADING);
  write_text("slow.yaml", "chain: [{block: gain}]\n");
  await_reading(host, "status", RUNNING, RUNNING);
  finish(host);
}

static void controls_keep_the_latency_and_the_filter(void** state)
{
  (void)state;
  const WeirFrame in = echo_scene(TWO_SECONDS + SECOND / 2, 6);
  const WeirFrame out = own(silence(1, in.steps));
  Host* const host = open_canceller(HOST_BARE);
  *host_port(host, "partition") = 64;
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, SECOND);
  const float latency = *host_port(host, "latency");
  await_reading(host, "erle_db", 10, 200);
  assert_between(*host_port(host, "level_ref_db"), -20, 6);

  // Frozen, it could not learn again what a new engine had lost.
  *host_port(host, "freeze") = 1;
  *host_port(host, "tail_ms") = 48;
  *host_port(host, "partition") = 256;
  *host_port(host, "lookahead_ms") = 10;
  host_run(host, &in, &out, SECOND, SECOND + 4000);
  *host_port(host, "suppress") = 1;
  host_run(host, &in, &out, SECOND + 4000, TWO_SECONDS);
  assert_between(*host_port(host, "latency"), latency, latency);
  assert_between(*host_port(host, "status"), PENDING, PENDING);
  assert_above(energy_ratio_db(&in, &out, 1, SECOND, TWO_SECONDS), 30);

  *host_port(host, "forget") = 1;
  *host_port(host, "suppress") = 0;
  host_run(host, &in, &out, TWO_SECONDS, in.steps);
  const WeirFrame heard = delayed(&in, 1, (size_t)latency);
  assert_below(difference_db(&out, &heard, 1, TWO_SECONDS + 4000, in.steps), -60);

  lilv_instance_deactivate(host->instance);
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, 1);
  assert_between(*host_port(host, "latency"), 256 + 128 + 160, 256 + 128 + 160);
  assert_between(*host_port(host, "status"), RUNNING, RUNNING);
  finish(host);
}

/// Saves, moves the project, and takes away the files that it was made from. Both instances then
/// play the input from their start.
static WeirFrame compare_with_restored(Host* host, const char* name, const WeirFrame* in)
{
  const WeirFrame outs[] = {own(silence(host->n_out, in->steps)),
                            own(silence(host->n_out, in->steps))};
  lilv_instance_deactivate(host->instance);
  host_save(host, here("project"));
  lilv_instance_activate(host->instance);
  host_run(host, in, &outs[0], 0, in->steps);
  const size_t channels = host->n_out;
  finish(host);
  assert_int_equal(rename("project", "moved é"), 0);
  assert_int_equal(rename("scratch", "gone"), 0);

  Host* const restored = host_open(name, HOST_FULL);
  lilv_instance_activate(restored->instance);
  host_restore(restored, "moved é");
  host_run(restored, in, &outs[1], 0, in->steps);
  assert_between(*host_port(restored, "status"), RUNNING, RUNNING);
  assert_below(difference_db(&outs[1], &outs[0], channels, 0, in->steps), -200);
  finish(restored);
  return outs[1];
}

static void a_convolver_moves_with_its_project(void** state)
{
  (void)state;
  mkdir("scratch", 0700);
  const WeirFrame filters = make_filters("scratch/ir.wav", 4, 7);
  const WeirFrame in = own(white_noise(2, 2000, 8));
  const WeirFrame out = own(silence(2, in.steps));
  Host* const host = open_with("convolver-true-stereo", IR, "scratch/ir.wav", 1);
  host_run(host, &in, &out, 0, in.steps);
  host_apply_preset(host, "exact");
  *host_port(host, "predelay_ms") = 2.5F;
  const WeirFrame restored = compare_with_restored(host, "convolver-true-stereo", &in);
  const WeirFrame expected = convolved(&in, &filters, 2, HOST_BLOCK + 40);
  assert_below(difference_db(&restored, &expected, 2, 0, in.steps), -120);
}

static void a_canceller_moves_with_its_project(void** state)
{
  (void)state;
  mkdir("scratch", 0700);
  const WeirFrame lesson = echo_scene(SECOND, 9);
  const WeirFrame in = echo_scene(4000, 10);
  Host* const host = open_canceller(HOST_FULL);
  lilv_instance_activate(host->instance);
  host_run(host, &lesson, &lesson, 0, lesson.steps);
  *host_port(host, "freeze") = 1;
  const WeirFrame out = compare_with_restored(host, "canceller-mono", &in);
  assert_above(energy_ratio_db(&in, &out, 1, 1000, in.steps), 30);
}

static void a_pipeline_moves_with_its_project(void** state)
{
  (void)state;
  mkdir("scratch", 0700);
  write_text("scratch/room.txt", "0\n0.5\n");
  write_text("scratch/chain.yaml",
             "source: {driver: jack, inputs: [mic, far]}\n"
             "chain: [{block: convolve, ir: ../scratch/room.txt},\n"
             "        {block: aec, ref: 1, tail_ms: 32, max_delay_ms: 0, suppress: off}]\n"
             "sinks: [{sink: file, path: never.wav}]\n");
  const WeirFrame lesson = echo_scene(SECOND, 11);
  const WeirFrame in = own(silence(8, SECOND));
  const WeirFrame out = own(silence(8, SECOND));
  const WeirFormat pair = weir_audio_format(2, SECOND);
  weir_frame_copy(&pair, &in, &lesson);
  Host* const host = open_with("pipeline-8", CONFIG, "scratch/chain.yaml", 1);
  host_run(host, &in, &out, 0, in.steps);
  *host_port(host, "freeze") = 1;
  const WeirFrame restored = compare_with_restored(host, "pipeline-8", &in);
  assert_between(energy_ratio_db(&in, &restored, 1, 1000, 4000), 30, 200);
  assert_int_not_equal(access("gone/never.wav", F_OK), 0);
}

static void an_edited_config_keeps_what_it_can(void** state)
{
  (void)state;
  static const char format[] = "chain: [{block: aec, ref: %d, tail_ms: %d, max_delay_ms: 0}]";
  static const int edits[][2] = {{1, 32}, {1, 48}, {0, 48}};
  const WeirFrame in = echo_scene(SECOND, 20);
  const WeirFrame out = own(silence(2, in.steps));
  Host* const host = host_open("pipeline-2", HOST_FULL);
  *host_port(host, "device") = 1;
  lilv_instance_activate(host->instance);
  for (size_t i = 0; i < WEIR_COUNT(edits); ++i) {
    char text[128];
    snprintf(text, sizeof text, format, edits[i][0], edits[i][1]);
    write_text("chain.yaml", text);
    host_send(host, CONFIG, here("chain.yaml"));
    host_call(host, &in, &out, 0, 0);
    assert_true(host_work(host));
    host_run(host, &in, &out, 0, in.steps);
    *host_port(host, "freeze") = 1;
    // With other channels the filters are of no use, and the host's own log says so.
    assert_true((energy_ratio_db(&in, &out, 1, 12000, in.steps) > 30) == (i < 2));
    assert_true((strstr(host_log, "learning starts again") == NULL) == (i < 2));
  }
  finish(host);
}

static atomic_bool came_back;

static void* save_and_restore(void* host)
{
  host_save(host, here("project"));
  host_restore(host, "project");
  came_back = true;
  return NULL;
}

static void state_comes_and_goes_while_it_runs(void** state)
{
  (void)state;
  const WeirFrame in = echo_scene(SECOND, 19);
  const WeirFrame out = own(silence(1, in.steps));
  Host* const host = open_canceller(HOST_FULL);
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, in.steps);
  *host_port(host, "freeze") = 1;
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, save_and_restore, host), 0);
  for (bool last = false; !last;) {
    last = came_back;
    host_run(host, &in, &out, 0, in.steps);
    assert_above(energy_ratio_db(&in, &out, 1, 1000, in.steps), 30);
  }
  pthread_join(other, NULL);
  finish(host);
}

static void a_missing_file_is_silent_and_remembered(void** state)
{
  (void)state;
  write_text("ir.txt", "0.5\n");
  const WeirFrame in = tone(1000);
  const WeirFrame out = own(silence(2, in.steps));
  Host* const host = open_with("convolver-stereo", IR, "ir.txt", 1);
  host_run(host, &in, &out, 0, in.steps);
  lilv_instance_deactivate(host->instance);
  assert_int_equal(rename("ir.txt", "away.txt"), 0);
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, in.steps);
  assert_between(largest_step(&out), 0, 0);
  assert_between(*host_port(host, "status"), REFUSED, REFUSED);
  assert_non_null(strstr(host_log, "ir.txt: No such file"));

  lilv_instance_deactivate(host->instance);
  assert_int_equal(rename("away.txt", "ir.txt"), 0);
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, in.steps);
  assert_between(energy_ratio_db(&in, &out, 1, 200, 1000), 6.01, 6.03);
  finish(host);
}

static void configs_that_do_not_fit_are_named(void** state)
{
  (void)state;
  static const char* const cases[][2] = {
      {"chain: [{block: gain, dB: loud}]", "bad.yaml:1:27: db:"},
      {"source: {driver: jack, channels: 4}\nchain: []", "its source has 4 channels"},
      {"chain: [{block: route, from: [0, 1, 0]}]", "it has 3 outputs"},
      {"chain: [{block: decimate}]", "does not end in sound at the host's rate"},
      {"chain: [{block: lv2, plugin: 'urn:weir:lv2:pipeline-2'}]", "cannot host another"}};
  const WeirFrame in = tone(HOST_BLOCK);
  for (size_t i = 0; i < WEIR_COUNT(cases); ++i) {
    write_text("bad.yaml", cases[i][0]);
    Host* const host = open_with("pipeline-2", CONFIG, "bad.yaml", 1);
    host_run(host, &in, &in, 0, in.steps);
    assert_between(*host_port(host, "status"), REFUSED, REFUSED);
    if (!strstr(host_log, cases[i][1])) {
      fail_msg("%s", host_log);
    }
    finish(host);
  }
}

static void without_a_card_it_says_so_and_runs(void** state)
{
  (void)state;
  setenv("WEIR_CUDA_LIBRARY", "none.so", 1);
  const WeirFrame filters = make_filters("ir.wav", 4, 12);
  const WeirFrame in = own(white_noise(2, 1000, 13));
  const WeirFrame expected = convolved(&in, &filters, 2, HOST_BLOCK);
  Host* const host = open_with("convolver-true-stereo", IR, "ir.wav", 2);
  host_run(host, &in, &in, 0, in.steps);
  assert_below(difference_db(&in, &expected, 2, 0, in.steps), -120);
  assert_between(*host_port(host, "status"), NO_GPU, NO_GPU);
  assert_non_null(strstr(host_log, "running on the CPU"));
  finish(host);
}

static FrailCard* use_frail_card(void)
{
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tests/libweir-frail.so", getenv("WEIR_BUILD"));
  const char* const real = getenv("WEIR_CUDA_LIBRARY");
  setenv("WEIR_FRAIL_LIBRARY", real ? real : "libweir-cuda.so", 0);
  setenv("WEIR_CUDA_LIBRARY", path, 1);
  return dlsym(dlopen(path, RTLD_NOW), "frail_card");
}

/// Runs the sound through a convolver on the card, which is disrupted a quarter of the way in.
static Host* run_disrupted(const WeirFrame* sound, double disruption_s)
{
  FrailCard* const card = use_frail_card();
  Host* const host = open_with("convolver-true-stereo", IR, "ir.wav", 2);
  card->audio_thread = gettid();
  host_run(host, sound, sound, 0, sound->steps / 4);
  assert_between(*host_port(host, "on_gpu"), 1, 1);
  card->disruption_s = disruption_s;
  host_run(host, sound, sound, sound->steps / 4, sound->steps);
  card->audio_thread = 0;
  assert_below(card->disruption_s, -1);
  assert_int_equal(card->trespasses, 0);
  return host;
}

static void an_export_waits_for_the_card(void** state)
{
  (void)state;
  const WeirFrame filters = make_filters("ir.wav", 4, 14);
  const WeirFrame sound = own(white_noise(2, 2048, 15));
  const WeirFrame expected = convolved(&sound, &filters, 2, HOST_BLOCK);
  Host* const host = run_disrupted(&sound, 0.5);
  assert_below(difference_db(&sound, &expected, 2, 0, sound.steps), -110);
  // Any request makes the keeper take new readings.
  host_send(host, IR, here("none.wav"));
  await_reading(host, "status", REFUSED, REFUSED);
  assert_between(*host_port(host, "on_gpu"), 1, 1);
  assert_between(*host_port(host, "misses"), 0, 0);
  finish(host);
}

static void a_fault_moves_it_to_the_cpu(void** state)
{
  (void)state;
  const WeirFrame filters = make_filters("ir.wav", 4, 16);
  const WeirFrame sound = own(white_noise(2, 2048, 17));
  const WeirFrame expected = convolved(&sound, &filters, 2, HOST_BLOCK);
  Host* const host = run_disrupted(&sound, 0);
  assert_below(difference_db(&sound, &expected, 2, 0, sound.steps), -110);
  await_reading(host, "status", NO_GPU, NO_GPU);
  assert_between(*host_port(host, "on_gpu"), 0, 0);

  // The card is left alone from then on, though the mock would work again.
  lilv_instance_deactivate(host->instance);
  lilv_instance_activate(host->instance);
  host_run(host, &sound, &sound, 0, HOST_BLOCK);
  assert_between(*host_port(host, "on_gpu"), 0, 0);
  finish(host);
}

static atomic_int n_cycling;

/// Each activation builds an engine on the card, with its graph, and frees the one before.
static void* activate_often(void* host)
{
  for (int i = 0; i < 4; ++i) {
    lilv_instance_deactivate(((Host*)host)->instance);
    lilv_instance_activate(((Host*)host)->instance);
  }
  --n_cycling;
  return NULL;
}

static void others_come_and_go_on_its_card(void** state)
{
  (void)state;
  enum { OTHERS = 3 };
  const WeirFrame filters = make_filters("ir.wav", 4, 21);
  const WeirFrame in = own(white_noise(2, 2048, 22));
  const WeirFrame out = own(silence(2, in.steps));
  const WeirFrame expected = convolved(&in, &filters, 2, HOST_BLOCK);
  Host* hosts[1 + OTHERS];
  pthread_t threads[OTHERS];
  for (size_t i = 0; i <= OTHERS; ++i) {
    hosts[i] = open_with("convolver-true-stereo", IR, "ir.wav", 2);
    host_call(hosts[i], &in, &out, 0, 0);
  }
  n_cycling = OTHERS;
  for (size_t i = 0; i < OTHERS; ++i) {
    assert_int_equal(pthread_create(&threads[i], NULL, activate_often, hosts[1 + i]), 0);
  }
  while (n_cycling) {
    host_run(hosts[0], &in, &out, 0, in.steps);
    assert_below(difference_db(&out, &expected, 2, HOST_BLOCK + TAPS, in.steps), -110);
  }
  for (size_t i = 0; i <= OTHERS; ++i) {
    assert_int_equal(i ? pthread_join(threads[i - 1], NULL) : 0, 0);
    host_run(hosts[i], &in, &out, 0, in.steps);
    assert_below(difference_db(&out, &expected, 2, HOST_BLOCK + TAPS, in.steps), -110);
    assert_between(*host_port(hosts[i], "on_gpu"), 1, 1);
    finish(hosts[i]);
  }
}

int main(int argc, char** argv)
{
#define TEST(name) cmocka_unit_test_teardown(name, free_frames)
  const struct CMUnitTest tests[] = {
      TEST(any_block_size_in_place),
      TEST(wide_convolvers_route_every_filter),
      TEST(bypass_and_gains_fade),
      TEST(files_load_on_the_worker),
      TEST(real_time_does_not_wait_for_a_file),
      TEST(controls_keep_the_latency_and_the_filter),
      TEST(a_convolver_moves_with_its_project),
      TEST(a_canceller_moves_with_its_project),
      TEST(a_pipeline_moves_with_its_project),
      TEST(an_edited_config_keeps_what_it_can),
      TEST(state_comes_and_goes_while_it_runs),
      TEST(a_missing_file_is_silent_and_remembered),
      TEST(configs_that_do_not_fit_are_named),
      TEST(without_a_card_it_says_so_and_runs),
      TEST(an_export_waits_for_the_card),
      TEST(a_fault_moves_it_to_the_cpu),
      TEST(others_come_and_go_on_its_card),
  };
  if (argc > 1) {
    cmocka_set_test_filter(argv[1]);
  }
  host_world_open();
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  host_world_close();
  return failures;
}
