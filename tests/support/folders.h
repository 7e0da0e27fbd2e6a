/* Cache folders, and ways to make them fail. */
#ifndef JITFOLD_TESTS_FOLDERS_H
#define JITFOLD_TESTS_FOLDERS_H

#include "support/process.h"

jf_context *context_at(const char *folder);

/* Checks a sum of `x * scale`, which is another kernel for each scale. */
jf_stats fold_in(jf_context *own, int scale);

/* The same job by the command, whose output should be 10 times the scale. */
process start_fold(const char *folder, int scale);

/* How many files the folder holds, and the path of the first. */
size_t list_folder(const char *folder, char **first);

void age_file(const char *path, int seconds);

/* Until the end of the test, commands meet this fault in this folder; see sim/files.c. Returns a
 * path that exists once one has. */
char *set_fault(const char *folder, const char *call, int error);

/* Until the end of the test, `cc` fails unless two of it run at once. */
void require_two_compilers_at_once(void);

#endif
