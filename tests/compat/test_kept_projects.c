// Opens the projects that keep.py has had the plugins save. Their cancellers are frozen.
#include "tests/plugins/moves.h"

/// How much of the echo that was learned is now removed.
static double removed_db(const char* plugin, const char* folder)
{
  const WeirFrame scene = echo_scene(2000, 1);
  const WeirFormat pair = weir_audio_format(2, SECOND);
  Host* const host = host_open(plugin, HOST_FULL);
  const WeirFrame in = own(silence(host->n_in, scene.steps));
  const WeirFrame out = own(silence(host->n_out, scene.steps));
  weir_frame_copy(&pair, &in, &scene);
  host_restore(host, folder);
  lilv_instance_activate(host->instance);
  host_run(host, &in, &out, 0, in.steps);
  assert_between(*host_port(host, "status"), RUNNING, RUNNING);
  finish(host);
  return energy_ratio_db(&in, &out, 1, 1000, in.steps);
}

static void a_canceller_has_its_filters(void** state)
{
  (void)state;
  assert_between(removed_db("canceller-mono", "canceller"), 30, 200);
}

static void a_pipeline_has_its_filters(void** state)
{
  (void)state;
  assert_between(removed_db("pipeline-8", "pipeline"), 30, 200);
}

static void a_later_version_is_named(void** state)
{
  (void)state;
  assert_below(removed_db("canceller-mono", "canceller"), 1);
  assert_non_null(strstr(host_log, "the state has version 99"));
}

int main(int argc, char** argv)
{
  const struct CMUnitTest tests[] = {
      TEST(a_canceller_has_its_filters),
      TEST(a_pipeline_has_its_filters),
      TEST(a_later_version_is_named),
  };
  return run_named(tests, sizeof tests / sizeof *tests, argc > 1 ? argv[1] : NULL);
}
