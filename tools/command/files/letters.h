/* The letters of names and labels. A byte that is not UTF-8 is taken as Latin-1, as older
 * spreadsheets write it. */
#ifndef JITFOLD_COMMAND_LETTERS_H
#define JITFOLD_COMMAND_LETTERS_H

#include <wchar.h>

/* Moves `*text` past it. */
wint_t take_letter(const char **text);

wint_t in_lower_case(wint_t letter);

#endif
