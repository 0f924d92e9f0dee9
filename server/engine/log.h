// Messages for the user, on standard error. Never from a real-time thread.
#ifndef WEIR_LOG_H
#define WEIR_LOG_H

#include <stddef.h>

typedef enum { WEIR_LOG_ERROR, WEIR_LOG_WARNING, WEIR_LOG_INFO } WeirLogLevel;

/// Messages less serious than this are dropped. Set it before any thread starts.
extern WeirLogLevel weir_log_level;

/// One line, whatever the arguments hold.
void weir_log(WeirLogLevel level, const char* format, ...) __attribute__((format(printf, 2, 3)));

/// Copies text with control characters and broken UTF-8 spelt out as \xNN. Returns `to`.
char* weir_printable(const char* text, char* to, size_t size);

#endif
