#include "server/drivers/driver.h"

// The driver list: a new driver needs one entry here.
#define DRIVERS(X) X(file) X(jack) X(portaudio)

#define DECLARE(name) extern const WeirDriver weir_##name##_driver;
#define DESCRIPTOR(name) &weir_##name##_driver,
#define NAME(name) #name,

DRIVERS(DECLARE)

const WeirDriver* const weir_drivers[] = {DRIVERS(DESCRIPTOR) NULL};

const WeirDriver* weir_driver_find(const char* name, WeirError* error)
{
  static const char* const names[] = {DRIVERS(NAME) NULL};
  const int index = weir_name_find(names, name, "driver", error);
  return index < 0 ? NULL : weir_drivers[index];
}
