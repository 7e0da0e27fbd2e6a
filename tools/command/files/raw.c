#include "files/raw.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files/npy.h"

static const char *const ALIASES[][2] = {[JF_TYPE_I8] = {"int8"},
                                         [JF_TYPE_I16] = {"int16"},
                                         [JF_TYPE_I32] = {"int32"},
                                         [JF_TYPE_I64] = {"int64"},
                                         [JF_TYPE_U8] = {"uint8"},
                                         [JF_TYPE_U16] = {"uint16"},
                                         [JF_TYPE_U32] = {"uint32"},
                                         [JF_TYPE_U64] = {"uint64"},
                                         [JF_TYPE_F16] = {"float16", "half"},
                                         [JF_TYPE_BF16] = {"bfloat16"},
                                         [JF_TYPE_F32] = {"float32", "float"},
                                         [JF_TYPE_F64] = {"float64", "double"},
                                         [JF_TYPE_C64] = {"complex64"},
                                         [JF_TYPE_C128] = {"complex128"},
                                         [JF_TYPE_F8E4M3] = {"float8_e4m3fn"},
                                         [JF_TYPE_F8E5M2] = {"float8_e5m2"}};

/* NumPy's codes need their byte order, since its i8 and u8 are our i64 and u64. */
outcome read_dtype(const char *text, array *described) {
    for (jf_type type = JF_TYPE_BOOL; type < sizeof ALIASES / sizeof ALIASES[0]; type++) {
        const char *const names[] = {jf_type_name(type), ALIASES[type][0], ALIASES[type][1], NULL};
        for (const char *const *name = names; *name != NULL; name++) {
            if (strcmp(text, *name) == 0) {
                array_set_type(described, type);
                return SUCCEEDED;
            }
        }
    }
    if (text[0] == '\0' || strchr("<>|=", text[0]) == NULL || !read_type_code(text, described))
        return misuse("--dtype is a type such as f32, u8, float64 or '>i2', not '%s'", text);
    return SUCCEEDED;
}

static outcome read_shape(const char *text, table *opened) {
    array *described = &opened->arrays[0];
    for (const char *at = text + strspn(text, "( "); described->ndim == 0 || *at != '\0';
         at += strspn(at, ",x) ")) {
        char *end = NULL;
        errno = 0;
        const int64_t length = strtoll(at, &end, 10);
        if (end == at || errno != 0 || length < -1 || (length == -1 && opened->is_endless) ||
            described->ndim == MOST_AXES)
            return misuse("--shape takes lengths split by commas, such as 100,3, of which one may "
                          "be -1; not '%s'",
                          text);
        if (length == -1) {
            opened->is_endless = true;
            opened->open_axis = described->ndim;
        }
        described->shape[described->ndim++] = llabs(length);
        at = end;
    }
    return SUCCEEDED;
}

/* Read as anything but bytes, the digits of a text would give numbers, and the wrong ones. */
static bool looks_like_text(const file *source) {
    const char *dot = strrchr(source->name, '.');
    if (dot != NULL && (strcasecmp(dot, ".csv") == 0 || strcasecmp(dot, ".tsv") == 0))
        return true;
    size_t digits = 0;
    for (size_t at = 0; at < source->head_size; at++) {
        if (source->head[at] == '\0' ||
            strchr("0123456789+-.eE,; \t\r\n", source->head[at]) == NULL)
            return false;
        digits += source->head[at] >= '0' && source->head[at] <= '9';
    }
    return digits > 0 && digits < source->head_size;
}

outcome read_raw(const reading *how, table *opened) {
    array *described = &opened->arrays[opened->array_count++];
    *described = (array){.source = &opened->source, .start = how->skip > 0 ? how->skip : 0};
    opened->is_raw = true;
    TRY(read_dtype(how->dtype, described));
    TRY(read_shape(how->shape != NULL ? how->shape : "-1", opened));
    const bool is_bytes = described->type == JF_TYPE_U8 || described->type == JF_TYPE_I8;
    if (how->skip < 0 && !is_bytes && looks_like_text(&opened->source))
        return fail("%s looks like text, but --dtype is for raw bytes: leave it out, or add --skip "
                    "0 to insist",
                    opened->source.name);
    array_pack(described, false);
    return SUCCEEDED;
}

outcome end_raw(table *opened, int64_t size, int64_t step) {
    array *described = &opened->arrays[0];
    if (step == 0)
        return misuse("--shape can't have both 0 and -1");
    if (size % step != 0)
        return fail("%s ends inside %s: %" PRId64 " bytes are left over from %s of %" PRId64,
                    opened->source.name,
                    size % described->record_size != 0 ? "an element" : "a row of --shape",
                    size % step, step > described->record_size ? "rows" : "elements", step);
    described->shape[opened->open_axis] = size / step;
    opened->is_endless = false;
    array_pack(described, false);
    return SUCCEEDED;
}
