// A DAW takes its user's locale, and the plugins read their files inside it.
#include "tests/plugins/moves.h"

#include <locale.h>

static WeirFrame render(const WeirFrame* in)
{
  const WeirFrame out = own(silence(2, in->steps));
  Host* const host = open_with("pipeline-2", CONFIG, "chain.yaml", 1);
  host_run(host, in, &out, 0, in->steps);
  assert_between(*host_port(host, "status"), RUNNING, RUNNING);
  finish(host);
  return out;
}

static void a_decimal_comma_changes_nothing(void** state)
{
  (void)state;
  write_text("ir.txt", "0.5\n");
  write_text("tone.txt", "Preamp: -1.5 dB\nFilter: ON AP Fc 1200.5 Hz Q 0.7\n");
  write_text("chain.yaml", "chain: [{block: gain, db: -2.5}, {block: convolve, ir: ir.txt},\n"
                           "        {block: biquad, files: tone.txt}, {block: delay, ms: 0.5}]\n");
  const WeirFrame in = tone(2000);
  const WeirFrame plain = render(&in);
  assert_between(energy_ratio_db(&in, &plain, 2, 400, in.steps), 10.01, 10.03);
  assert_non_null(setlocale(LC_NUMERIC, "comma"));
  assert_string_equal(localeconv()->decimal_point, ",");
  const WeirFrame local = render(&in);
  setlocale(LC_NUMERIC, "C");
  assert_below(difference_db(&local, &plain, 2, 0, in.steps), -200);
}

int main(void)
{
  const struct CMUnitTest tests[] = {TEST(a_decimal_comma_changes_nothing)};
  return run_named(tests, 1, NULL);
}
