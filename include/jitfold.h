/* jitfold: turn a few lines of C into a reduction that gives the same bits on every GPU and CPU.
 *
 *     jf_spec spec = JF_SPEC_INIT;
 *     spec.inputs = "f32 x, f32 y";
 *     spec.map = "x * y";
 *     spec.op = "sum";
 *
 *     jf_context *context = NULL;
 *     jf_reducer *dot = NULL;
 *     const void *inputs[] = {x, y};
 *     float result;
 *     if (jf_context_create(NULL, &context) != JF_OK ||
 *         jf_reducer_create(context, &spec, &dot) != JF_OK ||
 *         jf_reduce(dot, inputs, count, &result, sizeof result) != JF_OK)
 *         fprintf(stderr, "%s\n", jf_last_error());
 *     jf_reducer_destroy(dot);
 *     jf_context_destroy(context);
 *
 * The order. Every reduction is the pairwise fold of its mapped elements, in input order:
 *
 *     fold(x[0..1)) = x[0]
 *     fold(x[0..n)) = combine(fold(x[0..h)), fold(x[h..n)))   h: the largest power of two below n
 *
 * Only a NaN's sign and payload, the last bits of tan, erf and their kin, and the overflow of a
 * declared signed integer may differ between devices; see docs/reproducibility.md.
 *
 * Structs. One that starts with `struct_size` grows only at its end, and zero always means the
 * default. Start from its JF_*_INIT macro; through an FFI, zero it and set `struct_size`. A
 * `reserved` field must be zero. Later releases may add values to any enum.
 *
 * Ownership. No call keeps a pointer to the caller's structs or strings.
 *
 * Threads. Contexts, reducers and groups may be shared between threads and streams. The library
 * never aborts, never prints unasked, and leaves the current CUDA context, the floating-point
 * environment, the locale and the signal handlers as they were. */
#ifndef JITFOLD_H
#define JITFOLD_H

#include <stddef.h>
#include <stdint.h>

#define JF_VERSION_MAJOR 0
#define JF_VERSION_MINOR 2
#define JF_VERSION_PATCH 0

#if defined(__GNUC__)
#define JF_API __attribute__((visibility("default")))
#else
#define JF_API
#endif

/* A zeroed struct with its `struct_size` set, in a form that no compiler warns about. */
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

/* ---- Errors and version ---------------------------------------------------------------------- */

/* After any error but JF_ERROR_DEVICE_LOST, the context and its reducers still work. */
typedef enum jf_status {
    JF_OK = 0,
    JF_ERROR_ARGUMENT = 1,    /* a pointer, size, shape, option or element is wrong */
    JF_ERROR_SPEC = 2,        /* the spec is malformed, or past a limit */
    JF_ERROR_COMPILE = 3,     /* the compiler refused a snippet */
    JF_ERROR_EMPTY = 4,       /* no elements, and neither `init` nor `empty` */
    JF_ERROR_NO_DEVICE = 5,   /* the device that was named can't be had */
    JF_ERROR_NO_COMPILER = 6, /* a kernel is not cached, and no compiler can or may be used */
    JF_ERROR_MEMORY = 7,      /* out of host or device memory */
    JF_ERROR_DEVICE = 8,      /* the driver or the loader reported a fault */
    JF_ERROR_FILE = 9,        /* a file can't be read or written */
    JF_ERROR_LAW = 10,        /* jf_reducer_check found a counter-example */
    JF_ERROR_PARTIAL = 11,    /* an overlap, a gap, another spec or params, or damaged bytes */
    JF_ERROR_MPI = 12,        /* a call of MPI failed; see jitfold_mpi.h */
    JF_ERROR_DEVICE_LOST = 13 /* a kernel faulted, and this process can't use that GPU again */
} jf_status;

/* Why this thread's latest jitfold call failed; after one that succeeded it means nothing. Valid
 * until this thread's next jitfold call. */
JF_API const char *jf_last_error(void);

/* For layers on top of jitfold: makes `message` this thread's last error, and returns `status`. */
JF_API jf_status jf_set_last_error(jf_status status, const char *message);

/* The library's version, such as "0.1.0". */
JF_API const char *jf_version(void);

/* ---- Contexts -------------------------------------------------------------------------------- */

/* One device, and the kernels loaded on it. On a GPU it uses the primary CUDA context, as the CUDA
 * runtime does, so memory and streams can be shared with other libraries. */
typedef struct jf_context jf_context;

/* Takes one line, with no newline. Runs on the thread whose call it tells of, which may be any
 * that uses the context. */
typedef void (*jf_log_function)(void *user, const char *line);

/* What happens when a kernel is not in the cache. */
typedef enum jf_compile_policy {
    JF_COMPILE_DEFAULT = 0, /* as $JITFOLD_COMPILE says, "auto" or "never"; else "auto" */
    JF_COMPILE_AUTO = 1,    /* it is compiled */
    JF_COMPILE_NEVER = 2    /* JF_ERROR_NO_COMPILER, with the command that would build it */
} jf_compile_policy;

typedef struct jf_options {
    size_t struct_size;
    /* "auto" (the first GPU, else the CPU), "cpu", "cuda" or "cuda:N". Only "auto" falls back.
     * Default: $JITFOLD_DEVICE, else "auto". */
    const char *device;
    /* Where compiled kernels are kept; "" keeps them in memory only. Default: $JITFOLD_CACHE_DIR,
     * else $XDG_CACHE_HOME/jitfold, else ~/.cache/jitfold. */
    const char *cache_dir;
    /* The most CPU threads that one call uses. Default: every core that the process may run on. */
    size_t threads;
    /* Hears of the device chosen, cache hits, compiles outside a batch, and each plan that runs a
     * kernel of a reducer for the first time. Default: standard error if $JITFOLD_LOG is set and is
     * not "0", else nobody. */
    jf_log_function log;
    void *log_user;
    /* The most bytes of entries in that folder; those used least recently make way.
     * Default: $JITFOLD_CACHE_LIMIT, such as "256K" or "2G", else 1 GiB. */
    uint64_t cache_limit;
    /* Bytes of input in each chunk of data that is not on the device. Buffers take under eight
     * times this, and a few MiB more; it changes no result. From 4 KiB to 1 GiB; default: 32
     * MiB. */
    size_t piece_size;
    jf_compile_policy compile;
    uint32_t reserved;
} jf_options;
#define JF_OPTIONS_INIT JF_SIZED_STRUCT(jf_options)

/* `options` may be NULL. On failure `*context` is NULL. */
JF_API jf_status jf_context_create(const jf_options *options, jf_context **context);

/* Accepts NULL. The device stays open until the context's reducers and groups are gone too;
 * whichever goes last waits for the work in flight. Free memory from jf_alloc first, since
 * it may go with the device. */
JF_API void jf_context_destroy(jf_context *context);

/* For a program that brings its own NVRTC: every context of the process then looks for it in this
 * folder, after those added before and ahead of the usual places. $JITFOLD_NVRTC still wins. */
JF_API jf_status jf_add_nvrtc_folder(const char *folder);

/* ---- Reducers -------------------------------------------------------------------------------- */

/* A reduction, as text; docs/specs.md is the reference. NULL or blank leaves a field out.
 * Snippets are code, and run with the rights of the calling process. */
typedef struct jf_spec {
    size_t struct_size;
    const char *inputs;   /* "f32 x, f32 y" or "u32 m[4]"; there may be none */
    const char *params;   /* run-time values: "f32 limit, const f64 *table" */
    const char *where;    /* keeps only some elements: "!isnan(x)" */
    const char *map;      /* element to accumulator: "x * y"; default: the first input */
    const char *op;       /* named operators, in place of `combine`: "sum" or "min, max" */
    const char *acc;      /* the accumulator: "f64" or "f32 best, i64 at" */
    const char *combine;  /* joins left `a` and right `b`; must be associative */
    const char *empty;    /* the accumulator of no elements */
    const char *finish;   /* the last step, on `a`: "a / n" */
    const char *out;      /* what `finish` gives; default: inferred */
    const char *preamble; /* helper functions, typedefs and macros */
    const char *order;    /* "fixed" (default); "any" if it commutes; "exact" if in every bit */
    /* The element types of the data, one for each input: "f32" or "f32, i64". They give a type
     * to inputs declared as `T x` or `x`, and stand for x, y and z where `inputs` is left out. */
    const char *types;
    /* With no `types`: the one type of all such inputs, where `inputs` is left out as many of x, y
     * and z as the snippets use. This makes a generic spec concrete when there is no data. */
    const char *default_type;
    /* An element's group, of the job's `group_count`: "bin_of(x, 0, 1, 256)". */
    const char *key;
} jf_spec;
#define JF_SPEC_INIT JF_SIZED_STRUCT(jf_spec)

typedef struct jf_reducer jf_reducer;

/* Checks the spec, but compiles nothing: a kernel is compiled when a job first needs it, so
 * JF_ERROR_COMPILE comes from jf_reduce, jf_run or jf_prepare. On failure `*reducer` is NULL. */
JF_API jf_status jf_reducer_create(jf_context *context, const jf_spec *spec, jf_reducer **reducer);

/* The same, from the spec called `name` in the .jf file at `path`. `name` may be NULL if the file
 * holds one spec. The fields of `overrides`, which may be NULL, replace those of the file;
 * none can be taken away. */
JF_API jf_status jf_reducer_load(jf_context *context, const char *path, const char *name,
                                 const jf_spec *overrides, jf_reducer **reducer);

/* The same for a .jf file whose `size` bytes are in memory. Its `path` is only for messages. */
JF_API jf_status jf_reducer_parse(jf_context *context, const char *path, const void *bytes,
                                  size_t size, const char *name, const jf_spec *overrides,
                                  jf_reducer **reducer);

/* Calls `visit` for each spec in a .jf file or, if `path` is NULL, for each built-in operator.
 * `summary` is the first comment line above it, or "". Both strings last only for that call. */
typedef void (*jf_spec_visitor)(void *user, const char *name, const char *summary);
JF_API jf_status jf_list_specs(const char *path, jf_spec_visitor visit, void *user);

/* Accepts NULL. Work that is already enqueued is not disturbed. Once a context has 512 kernels that
 * no reducer uses, this unloads the older half, and waits for the device to do so. */
JF_API void jf_reducer_destroy(jf_reducer *reducer);

/* Folds `count` elements of contiguous inputs, one pointer for each that the spec declares, and
 * waits for the result. On a GPU each pointer, `result` too, may be host or device memory; on the
 * CPU all are host memory. Pointers need only the alignment of their type. `result_size` is the
 * room there; the result's type is the spec's, which for a sum of f32 is float, and of i32 is
 * int64_t. Room of 8 bytes for a narrower number is refused, as a mistaken type. `inputs` is NULL
 * if the spec has none. A spec with params needs jf_run, as does any stream but the legacy default
 * one. */
JF_API jf_status jf_reduce(jf_reducer *reducer, const void *const *inputs, int64_t count,
                           void *result, size_t result_size);

/* ---- Device memory --------------------------------------------------------------------------- */

/* Memory on the context's device, aligned to 256 bytes; host memory on the CPU. A size of zero
 * gives NULL. */
JF_API jf_status jf_alloc(jf_context *context, size_t size, void **memory);

/* Frees memory from jf_alloc, once the work in flight is done. Accepts NULL. */
JF_API jf_status jf_free(jf_context *context, void *memory);

/* Copies between any mix of host and device memory on the default stream, and waits. Faults of
 * earlier jobs are left for jf_wait to report. */
JF_API jf_status jf_copy(jf_context *context, void *to, const void *from, size_t size);

/* Waits for all that is enqueued on `stream` (see jf_job), and reports any fault in it: bad
 * offsets or keys, or in a snippet a bad index or an integer divided by zero. That is
 * JF_ERROR_ARGUMENT. */
JF_API jf_status jf_wait(jf_context *context, void *stream);

/* The same, but it waits only if the GPU has already met such a fault, and otherwise returns JF_OK
 * at once. With JF_ANY_STREAM it reports one of any stream, and never waits. */
JF_API jf_status jf_poll(jf_context *context, void *stream);
#define JF_ANY_STREAM ((void *)-1)

/* ---- Jobs ------------------------------------------------------------------------------------ */

typedef enum jf_type {
    JF_TYPE_NONE = 0,
    JF_TYPE_BOOL = 1, /* one byte; anything but zero is true */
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
    JF_TYPE_F64 = 13,
    JF_TYPE_C64 = 14,    /* a real and an imaginary f32, aligned as one f32 is */
    JF_TYPE_C128 = 15,   /* the same of f64 */
    JF_TYPE_F8E4M3 = 16, /* has no infinity; PyTorch's float8_e4m3fn */
    JF_TYPE_F8E5M2 = 17
} jf_type;

/* The name that specs use, such as "f32", and the size in bytes; NULL and 0 if there is none. */
JF_API const char *jf_type_name(jf_type type);
JF_API size_t jf_type_size(jf_type type);

#define JF_MAX_INPUTS 8
#define JF_MAX_DIMS 8
/* The most bytes of params, of an accumulator, of a result, and of one element of an input. */
#define JF_MAX_RECORD_SIZE 1024
/* Only the result of top(k) or bottom(k) may be larger, up to this. */
#define JF_MAX_RESULT_SIZE 16384

/* One input array. This struct never grows. */
typedef struct jf_input {
    /* The element whose indices are all zero. */
    const void *data;
    /* Bytes from one element to the next along each axis: any multiple of the type's size, zero
     * and negative included. NULL means contiguous and row-major. The components of an array
     * input, such as `u32 m[4]`, are always adjacent and are not an axis. */
    const int64_t *strides;
    /* Checked against the spec, unless it is JF_TYPE_NONE. */
    jf_type type;
} jf_input;

/* The array for one field of the result. This struct never grows. */
typedef struct jf_field_array {
    /* The output whose indices are all zero. */
    void *data;
    /* Bytes from one output to the next along each axis of the outputs' shape: multiples of the
     * type's size, which keep the outputs apart. NULL means contiguous and row-major. The
     * components of an array field are adjacent, and are not an axis. */
    const int64_t *strides;
    /* Must be the field's own, as jf_reducer_field gives it. */
    jf_type type;
} jf_field_array;

/* Which elements are folded together. Each group gives the bits that its elements give as a flat
 * array, in row-major order. The last three cut axis 0 and keep any further axes, as NumPy's
 * reduceat does: the shape (n, f) gives outputs of the shape (groups, f). */
typedef enum jf_grouping {
    JF_GROUPING_ALL = 0,     /* one output */
    JF_GROUPING_AXES = 1,    /* one for each position of the axes that are not in `axes` */
    JF_GROUPING_EVERY = 2,   /* one for each run of `every`; the last run may be short */
    JF_GROUPING_OFFSETS = 3, /* one for each segment */
    JF_GROUPING_GROUPS = 4   /* one for each key */
} jf_grouping;

/* The bit for an axis, counted from 0. */
#define JF_AXIS(axis) ((uint64_t)1 << (axis))

/* Keys that have been sorted, for any number of jobs of any reducer of the same context. */
typedef struct jf_groups jf_groups;

typedef struct jf_keys {
    size_t struct_size;
    /* One key for each position of axis 0: contiguous, on the host or the device. */
    const void *data;
    int64_t count;
    /* Below 2^32, and never inferred. A negative key means no group, and one of this or more is an
     * error. */
    int64_t group_count;
    void *stream;        /* as in jf_job */
    jf_type type;        /* any integer type */
    uint32_t skips_keys; /* if not 0, a key past the last group means no group too */
} jf_keys;
#define JF_KEYS_INIT JF_SIZED_STRUCT(jf_keys)

/* Sorts the keys on the context's device, and waits; they are not needed afterwards. The groups
 * hold 4 bytes there for each key, or 8 past 2^32 keys, and 8 for each group. While a GPU sorts, it
 * needs up to 17 more for each key, and a copy of keys that are on the host. On failure `*groups`
 * is NULL. */
JF_API jf_status jf_groups_create(jf_context *context, const jf_keys *keys, jf_groups **groups);

/* Accepts NULL. Waits for the work in flight. */
JF_API void jf_groups_destroy(jf_groups *groups);

/* How a GPU joins its blocks' results where there is one output, and no offsets or keys. Only
 * JF_STRATEGY_ATOMIC can change a bit, and it is for JF_GROUPING_ALL alone. */
typedef enum jf_strategy {
    JF_STRATEGY_AUTO = 0,        /* single-pass for small inputs, two-pass for large ones */
    JF_STRATEGY_SINGLE_PASS = 1, /* the last block to finish folds them */
    JF_STRATEGY_TWO_PASS = 2,    /* a second launch folds them */
    JF_STRATEGY_ATOMIC = 3       /* needs `order = any`, and at most 8 bytes in your own `acc` */
} jf_strategy;

/* For data that is in no memory, such as a file. These two return 0, or an errno value, which ends
 * the job with JF_ERROR_FILE, or JF_ERROR_MEMORY for ENOMEM. They may run with the device's CUDA
 * context current, or on a thread of jitfold's that has 2 MiB of stack and takes no signals.
 *
 * A read copies `size` bytes of an input, from `offset` bytes past its element whose indices are
 * all zero. It starts and ends with an element, but may span gaps. Reads come in any order, from
 * several threads at once, and may repeat. `input` is one of these two for the job's offsets or
 * its keys. */
typedef int (*jf_read_function)(void *user, size_t input, int64_t offset, size_t size, void *to);
#define JF_OFFSETS_INPUT SIZE_MAX
#define JF_KEYS_INPUT (SIZE_MAX - 1)

/* A write takes the next `count` results, on the calling thread, while no read is under way. */
typedef int (*jf_write_function)(void *user, const void *results, size_t count);

/* The same for those from output `first` on. Each comes once, but a scan's come in any order. */
typedef int (*jf_write_at_function)(void *user, int64_t first, const void *results, size_t count);

/* Gives a job `size` bytes of workspace, or NULL if there is no room. It is called at most once, on
 * the calling thread, and may run with the device's CUDA context current. */
typedef void *(*jf_allocate_function)(void *user, size_t size);

/* A scan has an output for each element, in the job's own shape. Within each group, output k has
 * the bits that the job would give for the first k + 1 elements or, if it is exclusive, for the
 * first k. An element in no group gets the result of no elements. docs/scans.md tells more. */
typedef enum jf_scan {
    JF_SCAN_NONE = 0,
    JF_SCAN_INCLUSIVE = 1,
    JF_SCAN_EXCLUSIVE = 2
} jf_scan;

typedef struct jf_partial jf_partial;

typedef struct jf_job {
    size_t struct_size;
    /* The shape that all inputs share. With no dimensions there is one element. */
    size_t ndim;
    const int64_t *shape;
    const jf_input *inputs;
    size_t input_count;
    /* Host memory, laid out as a C struct of the spec's params would be, and copied by the call.
     * What a pointer param points to is not copied, so the device must be able to reach it,
     * and any bools there must be 0 or 1. */
    const void *params;
    size_t params_size;
    /* Optional, in host memory and copied by the call: each output is combine(init, fold). */
    const void *init;
    size_t init_size;
    /* Host or device memory with room for a result for each output, in row-major order. It must not
     * overlap what the job reads, but see `scan`, nor have just 8 bytes for each narrower
     * number. */
    void *output;
    size_t output_size;
    /* A CUstream or cudaStream_t. NULL is the legacy default stream; for the per-thread default
     * stream pass cudaStreamPerThread. The CPU has no use for this and the next four fields, but
     * checks `block_size` and `strategy` as a GPU would. */
    void *stream;
    /* Optional device scratch of jf_plan's `workspace_size`, aligned to 8 bytes. It needs no
     * zeroing, and must not be shared by calls in flight. Default: the context's own. */
    void *workspace;
    size_t workspace_size;
    /* Threads in a block: a power of two from 32 to 1024. Default: derived from occupancy. */
    size_t block_size;
    jf_strategy strategy;

    /* The fields of the other groupings must be left zero. Offsets and keys can leave a group
     * empty, so they need an `empty` in the spec, or an `init`; most scans do not. */
    jf_grouping grouping;
    uint64_t axes; /* those to reduce, such as JF_AXIS(0) | JF_AXIS(2) */
    int64_t every;
    const jf_groups *groups;
    /* Segment s runs from offsets[s] up to offsets[s + 1], so there is one more offset than there
     * are segments. They must not decrease, and lie from 0 to the length of axis 0. Bad ones in
     * host memory are refused. In device memory they cause no bad access, but leave the outputs
     * meaningless; the call reports them if it waits, and otherwise the next jf_wait on its stream
     * does, or on any stream for a job in a graph. */
    const void *offsets;
    int64_t segment_count; /* never inferred: zero means no outputs */
    jf_type offset_type;   /* JF_TYPE_I32 or JF_TYPE_I64 */
    uint32_t reserved;

    /* Optional. `read` supplies each input whose `data` is NULL, and NULL `offsets`; such an
     * input's strides may be any number of bytes. `write` takes the place of `output`. */
    jf_read_function read;
    jf_write_function write;
    void *user;

    /* Optional, in place of `output`: an array for each field of the result, all in host memory or
     * all on the device. They may interleave, but overlap neither each other nor what is read. */
    const jf_field_array *fields;
    size_t field_count;

    /* For a job by keys, which the spec's `key` gives, or else `keys`: integers or bools in the
     * job's shape, at any strides. The grouping is JF_GROUPING_ALL or JF_GROUPING_AXES, and the
     * outputs get a last axis of `group_count`. A negative key means no group. One of `group_count`
     * or more is reported as bad offsets are, unless `skips_keys` is set. With `keys`, the spec may
     * have 7 inputs. */
    const jf_input *keys;
    int64_t group_count; /* from 1 to 2^32 - 1, and never inferred */
    uint32_t skips_keys;

    /* Makes the job a scan. Its output, or a field, may be one of its inputs, element for element.
     * It has no use for `block_size` and `strategy`, and takes `write_at` in place of `write`. */
    jf_scan scan;
    uint32_t reverses; /* if not 0, each group is scanned from its end */
    uint32_t reserved_too;
    /* Optional, for a forward scan of a whole array or along axes: it carries on after the
     * positions that this holds, which must be all from 0 on, and alike for every output. The
     * partial is not changed, and the job waits. */
    const jf_partial *after;
    /* Optional, in place of `output`. */
    jf_write_at_function write_at;
    /* Optional, in place of `workspace`, for a caller with an allocator of its own. It serves a job
     * whose arrays are all on a GPU. */
    jf_allocate_function allocate;
} jf_job;
#define JF_JOB_INIT JF_SIZED_STRUCT(jf_job)

/* Runs a job. If its inputs, offsets and output are all in GPU memory it only enqueues the work,
 * and they must stay valid until the stream has done it; but one that has no `workspace`, and needs
 * more scratch than any before it, first waits while that grows. Any other job waits for its
 * result, and moves the data in chunks, through buffers of under 256 MiB by default. The inputs and
 * the output must fit on the device only with JF_GROUPING_GROUPS, and by keys in a scan or where
 * the operator is not exact. */
JF_API jf_status jf_run(jf_reducer *reducer, const jf_job *job);

/* How a job would run. The figures describe the launch that folds the inputs; with no
 * outputs there is none, and they mean nothing. */
typedef struct jf_plan {
    size_t struct_size;
    const char *kernel;    /* static text, such as "rows" or "ragged-strided" */
    size_t block_size;     /* threads in a block; 1 on the CPU */
    size_t grid_size;      /* blocks; threads on the CPU */
    int64_t piece_length;  /* elements of a column that a block or a team folds */
    size_t launches;       /* this and the next three are 0 on the CPU */
    size_t registers;      /* for each thread */
    double occupancy;      /* resident threads over the most that a multiprocessor holds */
    size_t workspace_size; /* enough for this shape and strides, at any alignment */
    int64_t output_count;  /* results that the job writes */
    jf_strategy strategy;  /* JF_STRATEGY_AUTO unless `kernel` starts with "rows" */
    uint32_t reserved;
} jf_plan;
#define JF_PLAN_INIT JF_SIZED_STRUCT(jf_plan)

/* Compiles and loads every kernel that jobs of this grouping and block size can need, so that no
 * later jf_run waits for a compiler: those of scans if this is one, and else those of folds. Reads
 * no data: the job's inputs, offsets, params and output may be left out. The kernels compile side
 * by side. `plan` may be NULL. */
JF_API jf_status jf_prepare(jf_reducer *reducer, const jf_job *job, jf_plan *plan);

/* The same for this job alone, with its data on the device: for its shape, its strides and the
 * alignment of its inputs. That is a few kernels, and `workspace_size` is for those. */
JF_API jf_status jf_prepare_job(jf_reducer *reducer, const jf_job *job, jf_plan *plan);

/* ---- Partials -------------------------------------------------------------------------------- */

/* A fold in progress. Parts of its array can be fed in any order, of any sizes, to partials on any
 * devices or machines; merged, they give the bits of one call. docs/partials.md tells more.
 *
 * One thread may use a partial at a time, even through a pointer to const. A call that fails leaves
 * it as it was. On a GPU, all but feeding and finishing a job use the legacy default stream, and
 * all may wait. A partial keeps its reducer alive. On failure, one that a call was to make is
 * NULL. */

/* For a flat array, whose length is told only in the end. `params` are as in jf_job. */
JF_API jf_status jf_partial_create(jf_reducer *reducer, const void *params, size_t params_size,
                                   jf_partial **partial);

/* For a job of any shape and grouping. Only those, its offsets and its params are read, and copied.
 * With JF_GROUPING_GROUPS, `group_count` may stand in for `groups`. Keys in the job, or from the
 * spec, need an exact operator. */
JF_API jf_status jf_partial_create_for(jf_reducer *reducer, const jf_job *whole,
                                       jf_partial **partial);

/* The first makes an empty partial of the same job, and the second one that holds the same. */
JF_API jf_status jf_partial_create_like(const jf_partial *partial, jf_partial **empty);
JF_API jf_status jf_partial_copy(const jf_partial *partial, jf_partial **copy);

/* Accepts NULL. */
JF_API void jf_partial_destroy(jf_partial *partial);

/* The first two are borrowed: they live as long as the partial, and are not the caller's to
 * destroy. */
JF_API const jf_reducer *jf_partial_reducer(const jf_partial *partial);
JF_API jf_context *jf_partial_context(const jf_partial *partial);
JF_API int64_t jf_partial_output_count(const jf_partial *partial);

/* Sets `*position` to the `j` at which a scan after the partial starts: how many elements it holds
 * for each output. JF_ERROR_PARTIAL says why no scan can follow it. */
JF_API jf_status jf_partial_next_position(const jf_partial *partial, int64_t *position);

/* Folds the job's elements, in row-major order, as those of a flat array from position `first` on.
 * Snippets see those positions as `i` and `j`. The job has no init, output or grouping. */
JF_API jf_status jf_partial_feed(jf_partial *partial, const jf_job *job, int64_t first);

/* Folds the job's elements as the block of the whole that starts at the indices `origin`. Snippets
 * see the `i`, `j` and `g` of the whole. The job has the block's shape, inputs and any keys or
 * groups. It may repeat the grouping and the params, and its init and output are not looked at.
 *
 * With JF_GROUPING_GROUPS, `earlier_counts` is on the host, and tells for each group how many of
 * the rows before the block are in it. Otherwise, or for a block at row 0, it may be NULL. */
JF_API jf_status jf_partial_feed_block(jf_partial *partial, const jf_job *job,
                                       const int64_t *origin, const int64_t *earlier_counts);

/* Feeds the first partial, and shares the work among the devices of all, which are of one job. The
 * others are left as they are. The data is in host memory or comes from `read`, and keys are not
 * sorted. For a flat array, `origin` points to the first position. If `folded` is not NULL, the
 * elements that each device took are added there. */
JF_API jf_status jf_partial_feed_shared(jf_partial *const *partials, size_t count,
                                        const jf_job *job, const int64_t *origin, int64_t *folded);

/* Adds what `other` holds, which must be of the same spec, params, shape and grouping, on any
 * context. What pointer params point to is not compared. */
JF_API jf_status jf_partial_merge(jf_partial *partial, const jf_partial *other);

/* Sets `*size` to the size of the partial's bytes and, unless `bytes` is NULL, writes them. Every
 * back end and every later release reads them. Too small a `capacity` is JF_ERROR_ARGUMENT, and
 * still sets `*size`. */
JF_API jf_status jf_partial_export(const jf_partial *partial, void *bytes, size_t capacity,
                                   size_t *size);

/* As jf_partial_merge, from exported bytes. */
JF_API jf_status jf_partial_import(jf_partial *partial, const void *bytes, size_t size);

/* Gives all the results, once the partial holds all `count` elements. With JF_ANY_COUNT that is as
 * many as its shape has; a flat array then ends where the partial does, so a missing last range
 * goes unnoticed. `init` and `result` are as in jf_job. The partial can be fed more afterwards. */
JF_API jf_status jf_partial_finish(const jf_partial *partial, int64_t count, const void *init,
                                   size_t init_size, void *result, size_t result_size);
#define JF_ANY_COUNT INT64_C(-1)

/* The same with a job's init and stream, and its output, fields or write function. */
JF_API jf_status jf_partial_finish_job(const jf_partial *partial, int64_t count, const jf_job *job);

/* ---- The cache ------------------------------------------------------------------------------- */

/* These work on a context's folder, and never on its device: one for "cpu" starts no driver.
 * docs/cache.md tells how to deploy a folder. */

/* The folder's absolute path, which lives as long as the context; "" if there is none. */
JF_API const char *jf_cache_dir(const jf_context *context);

typedef enum jf_batch_outcome {
    JF_BATCH_BUILT = 0,
    JF_BATCH_PRESENT = 1, /* it was in the folder already */
    JF_BATCH_FAILED = 2,
    JF_BATCH_ABANDONED = 3 /* for the sake of an earlier failure */
} jf_batch_outcome;

/* What became of one kernel. The strings last only for the call that gets this. */
typedef struct jf_batch_progress {
    size_t struct_size;
    size_t done, total; /* kernels; `done` counts this one */
    size_t reducer;     /* the index of the first that needs it */
    const char *kernel, *target;
    const char *message; /* why it failed; else "" */
    uint64_t size;       /* of its entry in the folder, in bytes; else 0 */
    jf_batch_outcome outcome;
    uint32_t reserved;
} jf_batch_progress;

/* Called once for each kernel, from any thread, but never from two at once. If it returns
 * anything but JF_OK, no more compiles start, and the batch ends with that status. */
typedef jf_status (*jf_batch_function)(void *user, const jf_batch_progress *progress);

typedef struct jf_batch {
    size_t struct_size;
    jf_reducer *const *reducers; /* of any context */
    size_t reducer_count;
    /* Such as "sm_80,sm_90,compute_90,cpu". Default: this machine's GPUs, else its CPU; only that
     * starts the CUDA driver. */
    const char *targets;
    /* Such as "rows,rows-strided". Default: all that a job can need, and the sort of keys. */
    const char *kernels;
    size_t block_size; /* for jobs that ask for it, besides the default one */
    size_t threads;    /* compiles at once; default: one for each core */
    jf_batch_function progress;
    void *progress_user;
    uint32_t force; /* if not 0, compiles even what is there */
    uint32_t reserved;
} jf_batch;
#define JF_BATCH_INIT JF_SIZED_STRUCT(jf_batch)

/* Compiles kernels into the folder, whatever the context's jf_compile_policy. A spec that does not
 * compile, or a target with no compiler, does not stop the others; the first failure is returned in
 * the end. It is an error if the folder can't be written, or if these kernels alone are past its
 * limit. Otherwise older entries make way for them, and the log hears how many. */
JF_API jf_status jf_precompile(const jf_context *context, const jf_batch *batch);

/* The strings are printable ASCII, are "" where unknown, and last only for the call that gets
 * this. */
typedef struct jf_cache_entry {
    size_t struct_size;
    const char *file;   /* its name in the folder */
    const char *spec;   /* a summary, for people to read */
    const char *kernel; /* with its block size, as in "rows/512" */
    const char *target;
    const char *compiler, *version; /* that built it; the version is jitfold's */
    const char *damage;             /* why it can't serve; NULL if nothing was found */
    uint64_t size;                  /* bytes */
    int64_t last_use;               /* seconds since 1970 began, UTC */
} jf_cache_entry;

typedef void (*jf_cache_visitor)(void *user, const jf_cache_entry *entry);

/* Both call `visit` for each entry, the most recently used first, and change nothing. A list reads
 * only the start of each. A verification reads all, takes NULL for `visit`, and ends in
 * JF_ERROR_FILE if one is damaged, unreadable or not trusted. A folder that does not exist is
 * empty. */
JF_API jf_status jf_cache_list(const jf_context *context, jf_cache_visitor visit, void *user);
JF_API jf_status jf_cache_verify(const jf_context *context, jf_cache_visitor visit, void *user);

typedef struct jf_cache_totals {
    size_t struct_size;
    uint64_t kept_entries, kept_bytes;
    uint64_t removed_files, removed_bytes;
} jf_cache_totals;
#define JF_CACHE_TOTALS_INIT JF_SIZED_STRUCT(jf_cache_totals)

/* Pruning removes damaged entries, stale temporary files, and then the least recently used entries
 * down to the limit. Clearing removes them all. Neither touches a file that is not the cache's own,
 * or a kernel that is loaded. `totals` may be NULL. */
JF_API jf_status jf_cache_prune(const jf_context *context, jf_cache_totals *totals);
JF_API jf_status jf_cache_clear(const jf_context *context, jf_cache_totals *totals);

/* ---- Looking inside -------------------------------------------------------------------------- */

/* The records that a caller exchanges with a reducer. Each is laid out as a C struct would be. */
typedef enum jf_role {
    JF_ROLE_RESULT = 0,
    JF_ROLE_PARAMS = 1,
    JF_ROLE_INIT = 2,  /* has no fields if the reducer takes no `init` */
    JF_ROLE_INPUTS = 3 /* one field for each input; its size and offsets have no use */
} jf_role;

typedef struct jf_field {
    size_t struct_size;
    const char *name; /* lives as long as the reducer */
    size_t offset;
    size_t length; /* of an array; 0 for a scalar or a pointer */
    jf_type type;
    uint32_t is_pointer;
} jf_field;
#define JF_FIELD_INIT JF_SIZED_STRUCT(jf_field)

/* A record's size in bytes, its number of fields, and one of them. */
JF_API size_t jf_reducer_size(const jf_reducer *reducer, jf_role role);
JF_API size_t jf_reducer_field_count(const jf_reducer *reducer, jf_role role);
JF_API jf_status jf_reducer_field(const jf_reducer *reducer, jf_role role, size_t index,
                                  jf_field *field);

/* What a layer must know that cuts or turns the arrays of a job. */
typedef enum jf_trait {
    JF_TRAIT_EXACT = 1,  /* keys need no sort; see docs/keys.md */
    JF_TRAIT_SEES_I = 2, /* an operator or a snippet may read `i`, as argmax does */
    JF_TRAIT_SEES_G = 4,
    JF_TRAIT_SEES_PLACE = 8 /* an element's own `i`, `j` or `g` may be read */
} jf_trait;

/* The sum of those that it has. */
JF_API unsigned jf_reducer_traits(const jf_reducer *reducer);

/* Names one kernel of a reducer, for any target, whether or not this machine has it. */
typedef struct jf_build {
    size_t struct_size;
    const char *target; /* "cpu", "sm_90", "compute_90" and so on; default: the context's device */
    const char *kernel; /* as in jf_plan; default: the one for contiguous inputs */
    size_t block_size;  /* as in jf_job */
} jf_build;
#define JF_BUILD_INIT JF_SIZED_STRUCT(jf_build)

/* The exact text that the compiler is given, whose first lines name the flags. Release it with
 * jf_source_free. `build` may be NULL. */
JF_API jf_status jf_reducer_source(const jf_reducer *reducer, const jf_build *build, char **source);
JF_API void jf_source_free(char *source);

/* Tells whether that text compiles. Touches neither the cache nor a GPU. */
JF_API jf_status jf_reducer_compile(const jf_reducer *reducer, const jf_build *build);

/* Tries the operator on seeded random elements: for associativity, allowing for rounding, and with
 * `order = any` for commutativity and for `empty` being its identity. JF_ERROR_LAW comes with a
 * counter-example as its message; JF_OK is evidence, not proof. The reducer's context must be on
 * the CPU, and its snippets' pointers must be safe for any input. `params` are as in jf_job. */
JF_API jf_status jf_reducer_check(jf_reducer *reducer, const void *params, size_t params_size);

typedef struct jf_device_info {
    size_t struct_size;
    char id[16];       /* for jf_options: "cuda:0" or "cpu" */
    char name[128];    /* the maker's name for it */
    char target[32];   /* what its kernels are compiled for: "sm_90" or "linux-x86_64-avx2" */
    uint64_t memory;   /* bytes */
    size_t processors; /* multiprocessors, or cores */
} jf_device_info;
#define JF_DEVICE_INFO_INIT JF_SIZED_STRUCT(jf_device_info)

/* The devices of this machine: the GPUs, then the CPU. These two calls start the CUDA driver. */
JF_API size_t jf_device_count(void);
JF_API jf_status jf_device_describe(size_t index, jf_device_info *info);

/* The device that a context runs on. */
JF_API jf_status jf_context_device(const jf_context *context, jf_device_info *info);

/* Where a context's kernels have come from. A reducer asks for each kernel once. */
typedef struct jf_stats {
    size_t struct_size;
    uint64_t memory_hits;
    uint64_t disk_hits;
    uint64_t misses;
    uint64_t compiles; /* the misses that a compiler filled */
} jf_stats;
#define JF_STATS_INIT JF_SIZED_STRUCT(jf_stats)

JF_API jf_status jf_context_stats(const jf_context *context, jf_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
