#include "server/formats/recording.h"
#include "server/without/refusal.h"

WeirStatus weir_psrfits_open(WeirRecording* self, WeirError* error)
{
  (void)self;
  return weir_refuse(error, WEIR_LACKS("PSRFITS", "cfitsio", "libcfitsio-dev"));
}
