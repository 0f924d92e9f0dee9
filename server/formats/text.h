// Text results, which appear whole or not at all, and escapes that keep text as text in them.
#ifndef WEIR_TEXT_H
#define WEIR_TEXT_H

#include "server/formats/result.h"

#include <stdio.h>

typedef void WeirPrinter(FILE* stream, const void* context);

/// Adds whatever `print` prints to a result that is open.
WeirStatus weir_text_add(WeirResult* result, WeirPrinter* print, const void* context,
                         WeirError* error);

/// The same as a whole file.
WeirStatus weir_text_save(const char* path, WeirPrinter* print, const void* context,
                          WeirError* error);

/// One CSV cell, quoted if it needs to be. What a spreadsheet would take for a formula gets an
/// apostrophe in front.
void weir_print_cell(FILE* stream, const char* text);

/// For an element's content or a quoted attribute.
void weir_print_html(FILE* stream, const char* text);

/// Joins a folder and a name. `path` has room for PATH_MAX.
WeirStatus weir_path_in(const char* folder, const char* name, char* path, WeirError* error);

#endif
