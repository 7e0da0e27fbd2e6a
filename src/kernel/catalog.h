/* The kernels, as catalog_rows.h lists them. Generating source, planning, precompiling and
 * preparing all read this. */
#ifndef JF_KERNEL_CATALOG_H
#define JF_KERNEL_CATALOG_H

#include "base/text.h"
#include "spec/program.h"

typedef enum jf_kernel_kind {
#define KERNEL(kind, ...) JF_KERNEL_##kind,
#define PLANNED(kind, ...) JF_KERNEL_##kind,
#include "kernel/catalog_rows.h"
    JF_KERNEL_KIND_COUNT
} jf_kernel_kind;

/* The bits for further uses, after those of the groupings. */
enum {
    JF_FOR_KEYS = 1 << 5,
    JF_FOR_SCANS = 1 << 6,
    JF_FOR_TALLIES = 1 << 7 /* joining those of a jf_partial, which no job with a `key` does */
};

/* All that is compiled in, besides the spec. Sizes, strides and params never are. */
typedef struct jf_variant {
    jf_kernel_kind kind;
    int block_size; /* 0 on the CPU */
} jf_variant;

typedef struct jf_tuning jf_tuning;
typedef void jf_settings_function(jf_text *source, const jf_program *program,
                                  const jf_tuning *tuning, jf_variant variant);

typedef struct jf_kernel_entry {
    const char *name;
    const char *templates[12]; /* after those that all kernels of a spec share; NULL ends them */
    jf_kernel_kind family;     /* the first of the kernels that are made of the same templates */
    unsigned groupings;        /* a bit for each jf_grouping whose jobs can need it */
    bool (*serves)(const jf_tuning *tuning); /* whether that spec's jobs can, at all */
    jf_settings_function *put_settings;      /* of its own; may be NULL */
    bool is_for_cpu;
    bool takes_columns;     /* it gets the layouts of both the positions and the columns */
    bool is_strided;        /* it loads scalar by scalar, at any strides and alignment */
    bool takes_permutation; /* as sorted keys need */
    bool takes_blocks;      /* of partials: a cut's shifts and lengths */
    bool takes_block_size;  /* from the job */
    bool is_indexed;        /* by 32-bit maps; only specs with small elements have such kernels */
    bool serves_every_spec;
} jf_kernel_entry;

extern const jf_kernel_entry jf_catalog[JF_KERNEL_KIND_COUNT];

/* JF_KERNEL_KIND_COUNT for NULL, or for a name that no kernel has. */
jf_kernel_kind jf_kernel_called(const char *name);

/* The kernel of the same family that is strided. */
jf_kernel_kind jf_strided_twin(jf_kernel_kind family);

/* Whether the spec has that kernel at all. */
bool jf_spec_has_kernel(const jf_tuning *tuning, jf_kernel_kind kind);

/* A bit for each kernel, of a GPU's or the CPU's, that a job like this can need, whatever its
 * shape. */
unsigned jf_kernels_for(const jf_tuning *tuning, bool is_cpu, const jf_job *job);

#endif
