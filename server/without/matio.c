#include "server/formats/samples.h"
#include "server/without/refusal.h"

WeirStatus weir_mat_read(WeirSamples* samples, const char* variable, WeirError* error)
{
  (void)variable;
  return weir_refuse(error, WEIR_LACKS("%s: a MATLAB file", "matio", "libmatio-dev"),
                     samples->bytes.name);
}
