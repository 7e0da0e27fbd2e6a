/* The declarations of release 0.1's header, without its comments. Never change them. */
#ifndef JITFOLD_H
#define JITFOLD_H
#include <stddef.h>
#include <stdint.h>
#define JF_VERSION_MAJOR 0
#define JF_VERSION_MINOR 1
#define JF_VERSION_PATCH 0
#if defined(__GNUC__)
#define JF_API __attribute__((visibility("default")))
#else
#define JF_API
#endif
#ifdef __cplusplus
extern "C++" {
template <class Struct>
inline Struct jf_sized_struct() {
    Struct value = Struct();
    value.struct_size = sizeof value;
    return value;
}
}
#define JF_SIZED_STRUCT(type) jf_sized_struct<type>()
extern "C" {
#else
#define JF_SIZED_STRUCT(type) {.struct_size = sizeof(type)}
#endif
typedef enum jf_status {
    JF_OK = 0,
    JF_ERROR_ARGUMENT = 1,
    JF_ERROR_SPEC = 2,
    JF_ERROR_COMPILE = 3,
    JF_ERROR_EMPTY = 4,
    JF_ERROR_NO_DEVICE = 5,
    JF_ERROR_NO_COMPILER = 6,
    JF_ERROR_MEMORY = 7,
    JF_ERROR_DEVICE = 8,
    JF_ERROR_FILE = 9,
    JF_ERROR_LAW = 10,
    JF_ERROR_PARTIAL = 11,
    JF_ERROR_MPI = 12,
    JF_ERROR_DEVICE_LOST = 13
} jf_status;
JF_API const char *jf_last_error(void);
JF_API jf_status jf_set_last_error(jf_status status, const char *message);
JF_API const char *jf_version(void);
typedef struct jf_context jf_context;
typedef void (*jf_log_function)(void *user, const char *line);
typedef enum jf_compile_policy {
    JF_COMPILE_DEFAULT = 0,
    JF_COMPILE_AUTO = 1,
    JF_COMPILE_NEVER = 2
} jf_compile_policy;
typedef struct jf_options {
    size_t struct_size;
    const char *device;
    const char *cache_dir;
    size_t threads;
    jf_log_function log;
    void *log_user;
    uint64_t cache_limit;
    size_t piece_size;
    jf_compile_policy compile;
    uint32_t reserved;
} jf_options;
#define JF_OPTIONS_INIT JF_SIZED_STRUCT(jf_options)
JF_API jf_status jf_context_create(const jf_options *options, jf_context **context);
JF_API void jf_context_destroy(jf_context *context);
typedef struct jf_spec {
    size_t struct_size;
    const char *inputs;
    const char *params;
    const char *where;
    const char *map;
    const char *op;
    const char *acc;
    const char *combine;
    const char *empty;
    const char *finish;
    const char *out;
    const char *preamble;
    const char *order;
    const char *types;
    const char *default_type;
} jf_spec;
#define JF_SPEC_INIT JF_SIZED_STRUCT(jf_spec)
typedef struct jf_reducer jf_reducer;
JF_API jf_status jf_reducer_create(jf_context *context, const jf_spec *spec, jf_reducer **reducer);
JF_API jf_status jf_reducer_load(jf_context *context, const char *path, const char *name,
                                 const jf_spec *overrides, jf_reducer **reducer);
typedef void (*jf_spec_visitor)(void *user, const char *name, const char *summary);
JF_API jf_status jf_list_specs(const char *path, jf_spec_visitor visit, void *user);
JF_API void jf_reducer_destroy(jf_reducer *reducer);
JF_API jf_status jf_reduce(jf_reducer *reducer, const void *const *inputs, int64_t count,
                           void *result, size_t result_size);
JF_API jf_status jf_alloc(jf_context *context, size_t size, void **memory);
JF_API jf_status jf_free(jf_context *context, void *memory);
JF_API jf_status jf_copy(jf_context *context, void *to, const void *from, size_t size);
JF_API jf_status jf_wait(jf_context *context, void *stream);
typedef enum jf_type {
    JF_TYPE_NONE = 0,
    JF_TYPE_BOOL = 1,
    JF_TYPE_I8 = 2,
    JF_TYPE_I16 = 3,
    JF_TYPE_I32 = 4,
    JF_TYPE_I64 = 5,
    JF_TYPE_U8 = 6,
    JF_TYPE_U16 = 7,
    JF_TYPE_U32 = 8,
    JF_TYPE_U64 = 9,
    JF_TYPE_F16 = 10,
    JF_TYPE_BF16 = 11,
    JF_TYPE_F32 = 12,
    JF_TYPE_F64 = 13
} jf_type;
JF_API const char *jf_type_name(jf_type type);
JF_API size_t jf_type_size(jf_type type);
#define JF_MAX_INPUTS 8
#define JF_MAX_DIMS 8
#define JF_MAX_RECORD_SIZE 1024
typedef struct jf_input {
    const void *data;
    const int64_t *strides;
    jf_type type;
} jf_input;
typedef enum jf_grouping {
    JF_GROUPING_ALL = 0,
    JF_GROUPING_AXES = 1,
    JF_GROUPING_EVERY = 2,
    JF_GROUPING_OFFSETS = 3,
    JF_GROUPING_GROUPS = 4
} jf_grouping;
#define JF_AXIS(axis) ((uint64_t)1 << (axis))
typedef struct jf_groups jf_groups;
typedef struct jf_keys {
    size_t struct_size;
    const void *data;
    int64_t count;
    int64_t group_count;
    void *stream;
    jf_type type;
    uint32_t reserved;
} jf_keys;
#define JF_KEYS_INIT JF_SIZED_STRUCT(jf_keys)
JF_API jf_status jf_groups_create(jf_context *context, const jf_keys *keys, jf_groups **groups);
JF_API void jf_groups_destroy(jf_groups *groups);
typedef enum jf_strategy {
    JF_STRATEGY_AUTO = 0,
    JF_STRATEGY_SINGLE_PASS = 1,
    JF_STRATEGY_TWO_PASS = 2,
    JF_STRATEGY_ATOMIC = 3
} jf_strategy;
typedef int (*jf_read_function)(void *user, size_t input, int64_t offset, size_t size, void *to);
#define JF_OFFSETS_INPUT SIZE_MAX
typedef int (*jf_write_function)(void *user, const void *results, size_t count);
typedef struct jf_job {
    size_t struct_size;
    size_t ndim;
    const int64_t *shape;
    const jf_input *inputs;
    size_t input_count;
    const void *params;
    size_t params_size;
    const void *init;
    size_t init_size;
    void *output;
    size_t output_size;
    void *stream;
    void *workspace;
    size_t workspace_size;
    size_t block_size;
    jf_strategy strategy;
    jf_grouping grouping;
    uint64_t axes;
    int64_t every;
    const jf_groups *groups;
    const void *offsets;
    int64_t segment_count;
    jf_type offset_type;
    uint32_t reserved;
    jf_read_function read;
    jf_write_function write;
    void *user;
} jf_job;
#define JF_JOB_INIT JF_SIZED_STRUCT(jf_job)
JF_API jf_status jf_run(jf_reducer *reducer, const jf_job *job);
typedef struct jf_plan {
    size_t struct_size;
    const char *kernel;
    size_t block_size;
    size_t grid_size;
    int64_t piece_length;
    size_t launches;
    size_t registers;
    double occupancy;
    size_t workspace_size;
    int64_t output_count;
    jf_strategy strategy;
    uint32_t reserved;
} jf_plan;
#define JF_PLAN_INIT JF_SIZED_STRUCT(jf_plan)
JF_API jf_status jf_prepare(jf_reducer *reducer, const jf_job *job, jf_plan *plan);
typedef struct jf_partial jf_partial;
JF_API jf_status jf_partial_create(jf_reducer *reducer, const void *params, size_t params_size,
                                   jf_partial **partial);
JF_API jf_status jf_partial_copy(const jf_partial *partial, jf_partial **copy);
JF_API void jf_partial_destroy(jf_partial *partial);
JF_API const jf_reducer *jf_partial_reducer(const jf_partial *partial);
JF_API jf_status jf_partial_feed(jf_partial *partial, const jf_job *job, int64_t first);
JF_API jf_status jf_partial_merge(jf_partial *partial, const jf_partial *other);
JF_API jf_status jf_partial_export(const jf_partial *partial, void *bytes, size_t capacity,
                                   size_t *size);
JF_API jf_status jf_partial_import(jf_partial *partial, const void *bytes, size_t size);
JF_API jf_status jf_partial_finish(const jf_partial *partial, int64_t count, const void *init,
                                   size_t init_size, void *result, size_t result_size);
#define JF_ANY_COUNT INT64_C(-1)
JF_API const char *jf_cache_dir(const jf_context *context);
typedef enum jf_batch_outcome {
    JF_BATCH_BUILT = 0,
    JF_BATCH_PRESENT = 1,
    JF_BATCH_FAILED = 2,
    JF_BATCH_ABANDONED = 3
} jf_batch_outcome;
typedef struct jf_batch_progress {
    size_t struct_size;
    size_t done, total;
    size_t reducer;
    const char *kernel, *target;
    const char *message;
    uint64_t size;
    jf_batch_outcome outcome;
    uint32_t reserved;
} jf_batch_progress;
typedef jf_status (*jf_batch_function)(void *user, const jf_batch_progress *progress);
typedef struct jf_batch {
    size_t struct_size;
    jf_reducer *const *reducers;
    size_t reducer_count;
    const char *targets;
    const char *kernels;
    size_t block_size;
    size_t threads;
    jf_batch_function progress;
    void *progress_user;
    uint32_t force;
    uint32_t reserved;
} jf_batch;
#define JF_BATCH_INIT JF_SIZED_STRUCT(jf_batch)
JF_API jf_status jf_precompile(const jf_context *context, const jf_batch *batch);
typedef struct jf_cache_entry {
    size_t struct_size;
    const char *file;
    const char *spec;
    const char *kernel;
    const char *target;
    const char *compiler, *version;
    const char *damage;
    uint64_t size;
    int64_t last_use;
} jf_cache_entry;
typedef void (*jf_cache_visitor)(void *user, const jf_cache_entry *entry);
JF_API jf_status jf_cache_list(const jf_context *context, jf_cache_visitor visit, void *user);
JF_API jf_status jf_cache_verify(const jf_context *context, jf_cache_visitor visit, void *user);
typedef struct jf_cache_totals {
    size_t struct_size;
    uint64_t kept_entries, kept_bytes;
    uint64_t removed_files, removed_bytes;
} jf_cache_totals;
#define JF_CACHE_TOTALS_INIT JF_SIZED_STRUCT(jf_cache_totals)
JF_API jf_status jf_cache_prune(const jf_context *context, jf_cache_totals *totals);
JF_API jf_status jf_cache_clear(const jf_context *context, jf_cache_totals *totals);
typedef enum jf_role {
    JF_ROLE_RESULT = 0,
    JF_ROLE_PARAMS = 1,
    JF_ROLE_INIT = 2,
    JF_ROLE_INPUTS = 3
} jf_role;
typedef struct jf_field {
    size_t struct_size;
    const char *name;
    size_t offset;
    size_t length;
    jf_type type;
    uint32_t is_pointer;
} jf_field;
#define JF_FIELD_INIT JF_SIZED_STRUCT(jf_field)
JF_API size_t jf_reducer_size(const jf_reducer *reducer, jf_role role);
JF_API size_t jf_reducer_field_count(const jf_reducer *reducer, jf_role role);
JF_API jf_status jf_reducer_field(const jf_reducer *reducer, jf_role role, size_t index,
                                  jf_field *field);
typedef struct jf_build {
    size_t struct_size;
    const char *target;
    const char *kernel;
    size_t block_size;
} jf_build;
#define JF_BUILD_INIT JF_SIZED_STRUCT(jf_build)
JF_API jf_status jf_reducer_source(const jf_reducer *reducer, const jf_build *build, char **source);
JF_API void jf_source_free(char *source);
JF_API jf_status jf_reducer_compile(const jf_reducer *reducer, const jf_build *build);
JF_API jf_status jf_reducer_check(jf_reducer *reducer, const void *params, size_t params_size);
typedef struct jf_device_info {
    size_t struct_size;
    char id[16];
    char name[128];
    char target[32];
    uint64_t memory;
    size_t processors;
} jf_device_info;
#define JF_DEVICE_INFO_INIT JF_SIZED_STRUCT(jf_device_info)
JF_API size_t jf_device_count(void);
JF_API jf_status jf_device_describe(size_t index, jf_device_info *info);
JF_API jf_status jf_context_device(const jf_context *context, jf_device_info *info);
typedef struct jf_stats {
    size_t struct_size;
    uint64_t memory_hits;
    uint64_t disk_hits;
    uint64_t misses;
    uint64_t compiles;
} jf_stats;
#define JF_STATS_INIT JF_SIZED_STRUCT(jf_stats)
JF_API jf_status jf_context_stats(const jf_context *context, jf_stats *stats);
#ifdef __cplusplus
}
#endif
#endif
