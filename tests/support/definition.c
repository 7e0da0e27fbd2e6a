#include "support/definition.h"

void defined_fold(const void *accs, size_t size, int64_t count, combiner combine, void *result) {
    if (count == 1) {
        memcpy(result, accs, size);
        return;
    }
    const int64_t half = (int64_t)1 << (63 - __builtin_clzll((uint64_t)count - 1));
    max_align_t right[1024 / sizeof(max_align_t) + 1];
    defined_fold(accs, size, half, combine, result);
    defined_fold((const char *)accs + (size_t)half * size, size, count - half, combine, right);
    combine(result, right);
}

/* Every prefix that reaches past the largest power of two has the same left operand. */
void defined_scan(void *accs, size_t size, int64_t count, combiner combine) {
    int64_t half = 1;
    if (count < 2)
        return;
    while (2 * half < count)
        half *= 2;
    char *right = (char *)accs + (size_t)half * size;
    defined_scan(accs, size, half, combine);
    defined_scan(right, size, count - half, combine);
    for (char *own = right; own < (char *)accs + (size_t)count * size; own += size) {
        _Alignas(8) char both[JF_MAX_RECORD_SIZE];
        combine(memcpy(both, right - size, size), own);
        memcpy(own, both, size);
    }
}

void add_f32(void *left, const void *right) {
    *(float *)left += *(const float *)right;
}

void subtract_f32(void *left, const void *right) {
    *(float *)left -= *(const float *)right;
}

void mix_u32(void *left, const void *right) {
    *(uint32_t *)left = MIXED(*(uint32_t *)left, *(const uint32_t *)right);
}

const char MATRIX_PRODUCT[] =
    "{a.m[0] * b.m[0] + a.m[1] * b.m[2], a.m[0] * b.m[1] + a.m[1] * b.m[3],"
    " a.m[2] * b.m[0] + a.m[3] * b.m[2], a.m[2] * b.m[1] + a.m[3] * b.m[3]}";

void multiply_matrices(void *left, const void *right) {
    const uint32_t *a = left;
    const uint32_t *b = right;
    const uint32_t product[4] = {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3],
                                 a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]};
    memcpy(left, product, sizeof product);
}

uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

float *random_floats(uint64_t seed, int64_t count) {
    float *values = host_memory((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++) {
        const uint64_t bits = next_random(&seed);
        values[k] = ((float)(bits >> 40) * 0x1p-23F - 1) * (float)(1 << bits % 8);
    }
    return values;
}

uint32_t *random_matrices(uint64_t seed, int64_t count) {
    uint32_t *values = host_memory((size_t)count * 4 * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        memcpy(&values[4 * k], (uint32_t[]){(uint32_t)next_random(&seed), 1, 1, 0}, 16);
    return values;
}
