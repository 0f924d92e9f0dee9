#include "server/formats/baseband/feed.h"

#include "dsp/core/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_UP_MS = 50 };

WeirStatus weir_feed_adopt(WeirFeed* feed, int descriptor, const char* name, WeirError* error)
{
  *feed = (WeirFeed){strdup(name), descriptor, -1};
  struct stat status;
  if (!feed->name) {
    close(descriptor);
    return weir_no_memory(error);
  }
  if (!fstat(descriptor, &status) && S_ISREG(status.st_mode)) {
    feed->left = status.st_size - lseek(descriptor, 0, SEEK_CUR);
  }
  return WEIR_OK;
}

WeirStatus weir_feed_open(WeirFeed* feed, const char* path, WeirError* error)
{
  const bool standard = !strcmp(path, "-");
  *feed = (WeirFeed){0};
  const int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  return descriptor < 0
             ? weir_refuse(error, "%s: cannot open: %s", path, strerror(errno))
             : weir_feed_adopt(feed, descriptor, standard ? "standard input" : path, error);
}

/// Waits for something to read. False if patience ends first.
static bool await_input(int descriptor, WeirPatience patience)
{
  struct pollfd wanted = {descriptor, POLLIN};
  while (!patience.is_over || !patience.is_over(patience.context)) {
    const int ready = poll(&wanted, 1, LOOK_UP_MS);
    if (ready > 0 || (ready < 0 && errno != EINTR)) {
      return true;
    }
  }
  return false;
}

static WeirStatus read_on(WeirFeed* feed, char* to, size_t* size, WeirError* error)
{
  char unwanted[4096];
  size_t done = 0;
  while (done < *size && (feed->left >= 0 || await_input(feed->descriptor, feed->patience))) {
    const ssize_t got = read(feed->descriptor, to ? to + done : unwanted,
                             to ? *size - done : WEIR_MIN(*size - done, sizeof unwanted));
    if (!got || (got < 0 && errno == ECONNRESET)) {
      break;
    }
    if (got < 0 && errno != EINTR && errno != EAGAIN) {
      return errno == EISDIR ? weir_refuse(error, "%s: is a folder", feed->name)
                             : weir_fail(error, "%s: cannot read: %s", feed->name, strerror(errno));
    }
    done += got > 0 ? (size_t)got : 0;
  }
  *size = done;
  return WEIR_OK;
}

WeirStatus weir_feed_peek(WeirFeed* feed, WeirError* error)
{
  size_t size = WEIR_FEED_PEEK - feed->n_ahead;
  WEIR_TRY(read_on(feed, feed->ahead + feed->n_ahead, &size, error));
  feed->ahead[feed->n_ahead += size] = '\0';
  return WEIR_OK;
}

WeirStatus weir_feed_read(WeirFeed* feed, void* to, size_t* size, WeirError* error)
{
  const size_t kept = WEIR_MIN(*size, feed->n_ahead - feed->n_used);
  if (to) {
    memcpy(to, feed->ahead + feed->n_used, kept);
  }
  feed->n_used += kept;
  size_t rest = *size - kept;
  WEIR_TRY(read_on(feed, to ? (char*)to + kept : NULL, &rest, error));
  *size = kept + rest;
  feed->left = feed->left < 0 ? -1 : WEIR_MAX(feed->left - (int64_t)*size, 0);
  return WEIR_OK;
}

void weir_feed_close(WeirFeed* feed)
{
  if (feed->name) {
    close(feed->descriptor);
    free(feed->name);
    feed->name = NULL;
  }
}
