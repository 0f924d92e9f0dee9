#include "dsp/core/memory.h"

#include "dsp/core/util.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void* weir_alloc(size_t bytes)
{
  const size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : WEIR_ALIGNMENT;
  const size_t size = weir_round_up(bytes ? bytes : 1, alignment);
  void* const memory = aligned_alloc(alignment, size);
  if (!memory) {
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  if (alignment == HUGE_PAGE) {
    madvise(memory, size, MADV_HUGEPAGE);
  }
#endif
  return memset(memory, 0, size);
}
