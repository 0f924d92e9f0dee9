#include "server/formats/piped.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_UP_MS = 50, PIECE_BYTES = 1 << 16 };

static atomic_bool stopped;

typedef struct {
  int from, to;
  char piece[PIECE_BYTES];
} Passage;

/// False at the end of the input, or once nobody reads.
static bool pass_piece(Passage* passage)
{
  struct pollfd ends[] = {{passage->from, POLLIN}, {passage->to, 0}};
  if (poll(ends, 2, LOOK_UP_MS) <= 0) {
    return true;
  }
  const ssize_t size = ends[1].revents ? 0 : read(passage->from, passage->piece, PIECE_BYTES);
  return size < 0 ? errno == EAGAIN
                  : size && write(passage->to, passage->piece, (size_t)size) == size;
}

static void* pass_on(void* argument)
{
  Passage* const passage = argument;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  while (!stopped && pass_piece(passage)) {
  }
  close(passage->from);
  close(passage->to);
  free(passage);
  return NULL;
}

/// Takes `from` over.
static int start_passage(int from)
{
  int ends[2] = {-1, -1};
  Passage* const passage = malloc(sizeof *passage);
  int failure = !passage || pipe2(ends, O_CLOEXEC) ? errno : 0;
  pthread_t thread;
  if (passage && !failure) {
    passage->from = from;
    passage->to = ends[1];
    if (!(failure = pthread_create(&thread, NULL, pass_on, passage))) {
      pthread_detach(thread);
      return ends[0];
    }
    close(ends[0]);
    close(ends[1]);
  }
  free(passage);
  close(from);
  errno = failure;
  return -1;
}

int weir_piped_open(const char* path)
{
  struct stat kind;
  const bool is_stdin = !strcmp(path, "-");
  if (is_stdin ? fstat(STDIN_FILENO, &kind) : stat(path, &kind)) {
    return -1;
  }
  // Opening a FIFO in the ordinary way would wait for its writer.
  const bool is_piped = S_ISFIFO(kind.st_mode) || S_ISSOCK(kind.st_mode);
  const int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC | (is_piped ? O_NONBLOCK : 0));
  return descriptor >= 0 && is_piped ? start_passage(descriptor) : descriptor;
}

void weir_piped_stop(void)
{
  stopped = true;
}
