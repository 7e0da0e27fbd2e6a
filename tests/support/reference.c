#include "support/reference.h"

#include <math.h>

typedef struct facts {
    long double sum, product, magnitudes, squares, deviations, exponentials, least, most, largest;
    int64_t least_at, most_at, nonzero;
    uint64_t wrapped_sum, wrapped_product, wrapped_magnitudes, all_bits, any_bits, odd_bits;
} facts;

static uint64_t bits_of(long double integer) {
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

static void add_integer(facts *known, long double value) {
    known->wrapped_sum += bits_of(value);
    known->wrapped_product *= bits_of(value);
    known->wrapped_magnitudes += bits_of(fabsl(value));
    known->all_bits &= bits_of(value);
    known->any_bits |= bits_of(value);
    known->odd_bits ^= bits_of(value);
}

static facts gather(jf_type type, const void *values, int64_t count) {
    facts known = {.product = 1, .wrapped_product = 1, .all_bits = UINT64_MAX};
    long double lost = 0;
    for (int64_t k = 0; k < count; k++) {
        const long double value = number_at(type, values, k);
        const long double sum = known.sum + value;
        lost += fabsl(known.sum) > fabsl(value) ? known.sum - sum + value : value - sum + known.sum;
        known.sum = sum;
        known.product *= value;
        known.magnitudes += fabsl(value);
        known.squares += value * value;
        known.nonzero += value != 0;
        known.least_at = value < number_at(type, values, known.least_at) ? k : known.least_at;
        known.most_at = value > number_at(type, values, known.most_at) ? k : known.most_at;
        if (!is_float_type(type))
            add_integer(&known, value);
    }
    known.sum += lost;
    known.least = number_at(type, values, known.least_at);
    known.most = number_at(type, values, known.most_at);
    known.largest = fmaxl(-known.least, known.most);
    for (int64_t k = 0; k < count; k++) {
        const long double deviation = number_at(type, values, k) - known.sum / count;
        known.deviations += deviation * deviation;
        known.exponentials += expl(number_at(type, values, k) - known.most);
    }
    return known;
}

static long double integer_of(jf_type type, uint64_t bits) {
    return type <= JF_TYPE_I64 ? (long double)(int64_t)bits : (long double)bits;
}

static expectation exactly(long double value) {
    return (expectation){value, 0};
}

/* Rounding the mean disturbs a variance by about |mean| * deviation roundings. A formula that
 * cancels would be off by mean^2 of them. */
static expectation spread(const facts *known, int64_t count, int64_t divisor, bool is_root) {
    const long double variance = known->deviations / divisor;
    const long double scale = sqrtl(variance) + fabsl(known->sum / count);
    return is_root ? (expectation){sqrtl(variance), scale}
                   : (expectation){variance, scale * sqrtl(variance)};
}

expectation expect_builtin(const char *name, jf_type type, const void *values, int64_t count) {
    const facts known = gather(type, values, count);
    const bool is_float = is_float_type(type);
    const expectation integer_sum = exactly(integer_of(type, known.wrapped_sum));
    const long double rest = logl(known.exponentials);
    const struct {
        const char *name;
        expectation expected;
    } table[] = {
        {"sum", is_float ? (expectation){known.sum, known.magnitudes} : integer_sum},
        {"compensated_sum",
         is_float ? (expectation){known.sum, fabsl(known.sum) / 8} : integer_sum},
        {"prod", is_float ? (expectation){known.product, fabsl(known.product) * count}
                          : exactly(integer_of(type, known.wrapped_product))},
        {"norm1", is_float ? (expectation){known.magnitudes, known.magnitudes}
                           : exactly(integer_of(type, known.wrapped_magnitudes))},
        {"min", exactly(known.least)},
        {"max", exactly(known.most)},
        {"absmax", exactly(known.largest)},
        {"argmin", exactly(known.least_at)},
        {"argmax", exactly(known.most_at)},
        {"first", exactly(number_at(type, values, 0))},
        {"last", exactly(number_at(type, values, count - 1))},
        {"count", exactly(count)},
        {"any", exactly(known.nonzero > 0)},
        {"all", exactly(known.nonzero == count)},
        {"bit_and", exactly(integer_of(type, known.all_bits))},
        {"bit_or", exactly(integer_of(type, known.any_bits))},
        {"bit_xor", exactly(integer_of(type, known.odd_bits))},
        {"mean", {known.sum / count, known.magnitudes / count}},
        {"var", spread(&known, count, count, false)},
        {"std", spread(&known, count, count, true)},
        {"sample_var", spread(&known, count, count - 1, false)},
        {"sample_std", spread(&known, count, count - 1, true)},
        {"norm2", {sqrtl(known.squares), sqrtl(known.squares)}},
        {"logsumexp", {known.most + rest, fabsl(known.most) + rest}},
    };
    for (size_t k = 0; k < COUNT_OF(table); k++)
        if (strcmp(name, table[k].name) == 0)
            return table[k].expected;
    fail_msg("the built-in '%s' has no reference", name);
    return exactly(NAN);
}
