/* The command's readers, built once for .npy and once for text. An input's last two bytes choose
 * the flags that it is read with, and whether it comes through a pipe. */
#include <string.h>

#include "files/table.h"

#include "fuzz.h"

static reading choose_reading(unsigned choice, unsigned flags, mentions *words) {
    static const reading ways[] = {
        {.needs_shape = false},
        {.needs_shape = true},
        {.columns = "2,1"},
        {.columns = "Price,b"},
        {.only_counts = true},
        {.declared = {"a", "b"}, .declared_types = {JF_TYPE_U8, JF_TYPE_F32}},
        {.declared = {"m"}, .declares_array = true, .needs_shape = true},
        {.declared = {"x"}, .declared_types = {JF_TYPE_F16}, .has_other_files = true}};
    static const jf_spec specs[] = {
        {0}, {0}, {.map = "price * qty", .where = "a > 0"}, {.where = "`b` < 'c' && x"}};
    static const char *const delimiters[] = {NULL, NULL, ";", "space"};
    static const char *const decimals[] = {NULL, NULL, ",", "."};
    reading how = ways[choice % 8];
    MUST_HOLD(find_mentions(&specs[flags % 4], words) == SUCCEEDED);
    how.mentions = words;
    how.skip = -1;
    how.delimiter = delimiters[choice / 8 % 4];
    how.decimal = decimals[choice / 32 % 4];
    how.by = flags / 4 % 2 && !READS_NPY ? "1" : NULL;
    how.needs_shape |= how.by != NULL;
    how.empty_rows = flags / 8 % 2 ? "keep" : NULL;
    how.has_header = flags / 16 % 4 == 1;
    how.has_no_header = flags / 16 % 4 == 2;
    how.thousands = flags / 64 == 1 ? "space" : NULL;
    how.comment = flags / 64 == 2 ? "none" : flags / 64 == 3 ? "#,a" : NULL;
    return how;
}

/* The same bytes are a snippet, whose every name is taken for a column of text. */
static void rewrite(const uint8_t *bytes, size_t size) {
    char *code = strndup((const char *)bytes, size < 256 ? size : 256);
    mentions words = {0};
    if (find_mentions(&(jf_spec){.map = code, .preamble = code + strlen(code) / 2}, &words) ==
        SUCCEEDED) {
        for (size_t k = 0; k < words.count; k++) {
            array input = {.is_text = true};
            memcpy(input.field, words.of[k].spelling, sizeof input.field);
            rewrite_snippets(&words, &input, 1);
        }
        MUST_HOLD(strlen(words.snippets[0]) == strlen(code));
    }
    free_mentions(&words);
    free(code);
}

/* What the reader has described must all be there to be read. */
static void load(const array *described) {
    void *values = NULL;
    size_t size = 0;
    MUST_HOLD(jf_type_size(described->type) > 0 && described->ndim <= MOST_AXES);
    MUST_HOLD(array_load(described, &values, &size) == SUCCEEDED);
    MUST_HOLD((int64_t)size <= described->source->size);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 3 || (bytes[0] == 0x93) != READS_NPY)
        return 0;
    const unsigned choice = bytes[size - 1];
    mentions words = {0};
    const reading how = choose_reading(choice, bytes[size - 2], &words);
    table opened = {.is_raw = false};
    if (table_open(path_to(bytes, size - 2, choice >= 128), &how, &opened) == SUCCEEDED &&
        table_settle(&opened) == SUCCEEDED) {
        MUST_HOLD(opened.array_count >= 1 && opened.array_count <= JF_MAX_INPUTS);
        for (size_t k = 0; k < opened.array_count; k++)
            load(&opened.arrays[k]);
    }
    table_close(&opened);
    free_mentions(&words);
    rewrite(bytes, size);
    return 0;
}
