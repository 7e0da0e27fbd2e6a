/* Numbers as text. docs/files.md tells what is read, and what is refused as ambiguous. */
#ifndef JITFOLD_COMMAND_TEXT_H
#define JITFOLD_COMMAND_TEXT_H

#include "files/table.h"

/* From the file's first bytes. */
bool is_text(const file *source);

/* Replaces the table's file with one of numbers, each in 8 bytes. */
outcome read_text(const reading *how, table *opened);

#endif
