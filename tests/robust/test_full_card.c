// Each of a new chain's allocations in turn asks the card for more than any has. A chain that is
// already on that card must not notice.
#include "tests/support/support.h"

static const WeirBackend* real;
static int turns_left;

static void* allocate(WeirCard* card, size_t bytes, bool pinned)
{
  return real->allocate(card, !pinned && !turns_left-- ? (size_t)1 << 44 : bytes, pinned);
}

static void a_refusal_leaves_the_card_usable(void** state)
{
  (void)state;
  WeirDevice device;
  WeirCardInfo info;
  assert_ok(weir_device_find(0, &device, &info, &error));
  WeirBackend greedy = *(real = device.backend);
  greedy.allocate = allocate;

  const WeirFormat format = weir_audio_format(1, 16000);
  const WeirFrame in = white_noise(1, 256, 1);
  const RigSpec spec = {"gain", (const char* const[]){"gain.db=-20", NULL}, "cuda", 64};
  Rig rig;
  assert_ok(rig_open(&rig, &spec, &format, 0, &error));
  int refusals = 0;
  WeirChain* chain = NULL;
  while (weir_chain_new(rig.plan, (WeirDevice){&greedy}, NULL, 1, &chain, &error) != WEIR_OK) {
    assert_non_null(strstr(error.text, "out of memory on the card"));
    turns_left = ++refusals;
  }
  assert_above(refusals, 2);
  weir_chain_free(chain);
  assert_ok(rig_process(&rig, &in, &error));
  assert_between(energy_ratio_db(&in, &rig.output, 1, 0, in.steps), 19.999, 20.001);
  rig_close(&rig);
  free(in.data[0]);
}

int main(void)
{
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_refusal_leaves_the_card_usable)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
