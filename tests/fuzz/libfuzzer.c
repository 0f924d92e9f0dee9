// libFuzzer's way in. It passes over flags with two dashes, so the first is --TARGET.
#include "tests/fuzz/target.h"

#include <string.h>

int LLVMFuzzerInitialize(const int* count, char*** words);
int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size);

static Target* target;

int LLVMFuzzerInitialize(const int* count, char*** words)
{
  const char* const flag = *count > 1 ? (*words)[1] : "";
  target = target_find(flag + strspn(flag, "-"));
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size)
{
  target_try(target, (Input){bytes, size});
  return 0;
}
