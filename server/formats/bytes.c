#include "server/formats/bytes.h"

#include "dsp/core/util.h"
#include "server/engine/device.h"
#include "server/formats/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static WeirStatus read_once(WeirBytes* bytes, int64_t offset, char* to, size_t* size,
                            WeirError* error)
{
  if (bytes->archive) {
    WEIR_TRY(weir_archive_read(bytes, to, size, error));
    bytes->position = offset + (int64_t)*size;
    return WEIR_OK;
  }
  ssize_t got = 0;
  do {
    got = bytes->seekable ? pread(bytes->descriptor, to, *size, offset)
                          : read(bytes->descriptor, to, *size);
  } while (got < 0 && errno == EINTR);
  if (got < 0) {
    return weir_fail(error, "%s: cannot read: %s", bytes->name, strerror(errno));
  }
  *size = (size_t)got;
  bytes->position = offset + got;
  return WEIR_OK;
}

static WeirStatus read_fully(WeirBytes* bytes, int64_t offset, char* to, size_t* size,
                             WeirError* error)
{
  size_t done = 0;
  for (size_t got = 1; got && done < *size; done += got) {
    got = *size - done;
    WEIR_TRY(read_once(bytes, offset + (int64_t)done, to + done, &got, error));
  }
  *size = done;
  return WEIR_OK;
}

static WeirStatus read_start(WeirBytes* bytes, WeirError* error)
{
  size_t size = sizeof bytes->start;
  return read_fully(bytes, 0, bytes->start, &size, error);
}

WeirStatus weir_bytes_open(WeirBytes* bytes, const char* path, WeirError* error)
{
  const bool standard = !strcmp(path, "-");
  *bytes = (WeirBytes){.name = strdup(standard ? "standard input" : path), .descriptor = -1};
  if (!bytes->name) {
    return weir_no_memory(error);
  }
  bytes->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (bytes->descriptor < 0 || fstat(bytes->descriptor, &status)) {
    return weir_refuse(error, "%s: cannot open: %s", path, strerror(errno));
  }
  if (S_ISDIR(status.st_mode)) {
    return weir_refuse(error, "%s: is a folder", path);
  }
  bytes->seekable = S_ISREG(status.st_mode);
  bytes->size = bytes->seekable ? status.st_size : -1;
  return read_start(bytes, error);
}

WeirStatus weir_bytes_open_member(WeirBytes* bytes, const char* path, const char* member,
                                  WeirError* error)
{
  *bytes = (WeirBytes){.descriptor = -1};
  if (asprintf(&bytes->name, "%s: %s", path, member) < 0) {
    bytes->name = NULL;
    return weir_no_memory(error);
  }
  WEIR_TRY(weir_archive_enter(bytes, path, member, error));
  return read_start(bytes, error);
}

WeirStatus weir_bytes_read(WeirBytes* bytes, int64_t offset, void* to, size_t* size,
                           WeirError* error)
{
  if (bytes->memory) {
    *size = (size_t)WEIR_MIN((int64_t)*size, WEIR_MAX(bytes->size - offset, 0));
    memcpy(to, bytes->memory + WEIR_MIN(offset, bytes->size), *size);
    return WEIR_OK;
  }
  if (bytes->seekable) {
    return read_fully(bytes, offset, to, size, error);
  }
  size_t kept = 0;
  for (; kept < *size && offset < WEIR_MIN(bytes->position, (int64_t)sizeof bytes->start);
       ++offset) {
    ((char*)to)[kept++] = bytes->start[offset];
  }
  char skipped[4096];
  for (size_t got = 1; got && bytes->position < offset;) {
    got = (size_t)WEIR_MIN(offset - bytes->position, (int64_t)sizeof skipped);
    WEIR_TRY(read_once(bytes, bytes->position, skipped, &got, error));
  }
  size_t rest = bytes->position == offset ? *size - kept : 0;
  WEIR_TRY(read_fully(bytes, offset, (char*)to + kept, &rest, error));
  *size = kept + rest;
  return WEIR_OK;
}

WeirStatus weir_bytes_load(WeirBytes* bytes, WeirError* error)
{
  if (bytes->memory) {
    return WEIR_OK;
  }
  // What a pipe has already given is gone, and stays as a gap of zeros.
  const size_t gone = bytes->seekable || bytes->position <= (int64_t)sizeof bytes->start
                          ? 0
                          : (size_t)bytes->position;
  size_t used = gone;
  size_t room = gone + (bytes->size >= 0 ? (size_t)bytes->size + 1 : 1 << 16);
  char* memory = NULL;
  for (WeirStatus status = WEIR_OK;; room *= 2) {
    if ((status = weir_memory_require(room, error)) != WEIR_OK) {
      weir_error_locate(error, "%s has to be read whole", bytes->name);
    }
    char* const more = status == WEIR_OK ? realloc(memory, room) : NULL;
    size_t got = room - used;
    if (more) {
      memset(memory = more, 0, gone);
      status = weir_bytes_read(bytes, (int64_t)used, memory + used, &got, error);
    }
    if (!more || status != WEIR_OK) {
      free(memory);
      return status == WEIR_OK ? weir_no_memory(error) : status;
    }
    if ((used += got) < room) {
      break;
    }
  }
  memory[used] = '\0';
  bytes->memory = memory;
  bytes->size = (int64_t)used;
  bytes->seekable = true;
  return WEIR_OK;
}

void weir_bytes_close(WeirBytes* bytes)
{
  if (bytes->name && bytes->descriptor >= 0) {
    close(bytes->descriptor);
  }
  if (bytes->archive) {
    weir_archive_leave(bytes);
  }
  free(bytes->memory);
  free(bytes->name);
  *bytes = (WeirBytes){0};
}
