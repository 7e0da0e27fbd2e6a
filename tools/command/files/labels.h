/* The labels of --by. Each row's key is the place of its label among all of them, in order. */
#ifndef JITFOLD_COMMAND_LABELS_H
#define JITFOLD_COMMAND_LABELS_H

#include "files/columns.h"

/* With no --by, `*opened` is NULL, which the next three accept. Close it even if this fails. */
outcome open_labels(const reading *how, const char *file_name, const column_names *names,
                    const choice *chosen, labels **opened);
void close_labels(labels *all);

/* For another reading of the same rows. */
void restart_labels(labels *all);

/* Once all the rows have been added. */
outcome sort_labels(labels *all);

/* Of the next row. With no `cells`, all are empty. */
outcome add_label(labels *all, char *const *cells);

int64_t count_labels(const labels *all);
array keys_of_labels(labels *all);

/* As text, each part is followed by a space; in JSON, they are an object. */
void print_label(FILE *stream, const labels *all, int64_t key, bool is_json);

#endif
