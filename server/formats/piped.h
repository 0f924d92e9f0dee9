// Input from a pipe, in a form that a request to stop can end. A library that reads a descriptor
// for itself would otherwise wait for as long as the writer is idle.
#ifndef WEIR_PIPED_H
#define WEIR_PIPED_H

/// Opens a file to read, or standard input for "-". A pipe or a socket is read by a thread, which
/// passes it on through the descriptor. −1 and errno if it fails.
int weir_piped_open(const char* path);

/// Ends all such input, now and from now on, after what has already come. A signal handler may call
/// it.
void weir_piped_stop(void);

#endif
