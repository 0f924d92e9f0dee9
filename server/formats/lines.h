// Small text files as people and other programs write them: with a BOM, in UTF-16, with any line
// ending, and with numbers in any locale.
#ifndef WEIR_LINES_H
#define WEIR_LINES_H

#include "dsp/core/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char* bytes; ///< The whole file, then a NUL. Release it with free().
  size_t size;
  char* rest;  ///< What has not been read.
  size_t line; ///< Of the last one read, from 1.
} WeirText;

/// Gives `errno` as the cause, after `name` if that is not NULL. It is the input's fault unless the
/// machine has run out of something.
WeirStatus weir_cannot_open(const char* name, WeirError* error);

/// Reads any regular file. Errors do not name it.
WeirStatus weir_text_load(const char* path, WeirText* text, WeirError* error);

/// Makes the bytes plain text. False, with nothing changed, if they are not text.
bool weir_text_decode(WeirText* text);

/// Cuts off the next line; NULL at the end.
char* weir_text_line(WeirText* text);

/// A whole word as a finite number, with a decimal point or comma.
bool weir_text_number(const char* word, double* number);

/// A path that starts from the folder of `file`. `joined` has room for PATH_MAX.
void weir_path_beside(const char* file, const char* path, char* joined);

#endif
