/* The command's readers, built once for .npy and once for text. An input's last byte chooses the
 * flags that it is read with, and whether it comes through a pipe. */
#include "files/table.h"

#include "fuzz.h"

static reading choose_reading(unsigned choice) {
    static const reading ways[] = {
        {.needs_shape = false},
        {.needs_shape = true},
        {.columns = "2,1"},
        {.columns = "Price,b"},
        {.snippets = {"price * qty", "a > 0"}},
        {.declared = {"a", "b"}, .declared_types = {JF_TYPE_U8, JF_TYPE_F32}},
        {.declared = {"m"}, .declares_array = true, .needs_shape = true},
        {.declared = {"x"}, .declared_types = {JF_TYPE_F16}, .has_other_files = true}};
    static const char *const delimiters[] = {NULL, NULL, ";", "space"};
    static const char *const decimals[] = {NULL, NULL, ",", "."};
    reading how = ways[choice % 8];
    how.skip = -1;
    how.delimiter = delimiters[choice / 8 % 4];
    how.decimal = decimals[choice / 32 % 4];
    return how;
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
    if (size < 2 || (bytes[0] == 0x93) != READS_NPY)
        return 0;
    const unsigned choice = bytes[size - 1];
    const reading how = choose_reading(choice);
    table opened = {.is_raw = false};
    if (table_open(path_to(bytes, size - 1, choice >= 128), &how, &opened) == SUCCEEDED &&
        table_settle(&opened) == SUCCEEDED) {
        MUST_HOLD(opened.array_count >= 1 && opened.array_count <= JF_MAX_INPUTS);
        for (size_t k = 0; k < opened.array_count; k++)
            load(&opened.arrays[k]);
    }
    table_close(&opened);
    return 0;
}
