/* What the host passes to the sort kernel. Both sides compile this one file. */
#ifndef JF_TEMPLATES_CUDA_SORT_ARGUMENTS_H
#define JF_TEMPLATES_CUDA_SORT_ARGUMENTS_H

enum {
    JF_SORT_DIGIT_BITS = 8,
    JF_SORT_DIGITS = 1 << JF_SORT_DIGIT_BITS,
    JF_SORT_BLOCK_SIZE = JF_SORT_DIGITS, /* a thread for each digit */
    JF_SORT_KEYS_PER_THREAD = 16,
    JF_SORT_TILE_LENGTH = JF_SORT_BLOCK_SIZE * JF_SORT_KEYS_PER_THREAD,
    JF_SORT_LARGEST_COUNT_SHIFT = 3,
    JF_SORT_SEARCHES = 4 /* for offsets, by each thread */
};

typedef enum jf_sort_step {
    JF_SORT_COUNT,
    JF_SORT_SCAN,
    JF_SORT_SCATTER,
    JF_SORT_FIND_OFFSETS
} jf_sort_step;

typedef struct jf_sort_arguments {
    jf_sort_step step;
    long long count, group_count;

    /* What a round reads. Before the first, the order has the values, or is null for the
     * indices. */
    const void *keys, *order;
    int key_size, key_is_signed, order_size;
    /* And what it writes. */
    unsigned *sorted_keys;
    void *sorted_order;
    int digit_shift, digit_bits;

    /* For each digit, a count for each block that counts, and then their total. */
    unsigned long long *counts;
    unsigned blocks;
    int count_shift; /* each of those has 2^count_shift tiles */
    /* For each tile and digit, the count in its block's earlier tiles. */
    unsigned short *counts_before;
    long long tiles;

    long long *offsets;
    /* Null, or zero until the first round finds a key past the last group. It then gets that key
     * added to `key_fault` or, if that is 0, 1 plus its place. */
    unsigned long long *stray, key_fault;
} jf_sort_arguments;

#endif
