/* The least and the greatest value that an integer expression can have. They tell when C's type is
 * too narrow for the true value, and when an index or a divisor needs no check. */
#ifndef JF_SPEC_CODE_BOUNDS_H
#define JF_SPEC_CODE_BOUNDS_H

#include "spec/type.h"

__extension__ typedef __int128 jf_bound;

typedef struct jf_bounds {
    jf_bound low, high;
} jf_bounds;

/* Of a float, the integers that it holds with no gaps. */
jf_bounds jf_bounds_of(jf_type type);

static inline jf_bounds jf_bounds_at(jf_bound value) {
    return (jf_bounds){value, value};
}

static inline bool jf_bounds_are_one_value(jf_bounds bounds) {
    return bounds.low == bounds.high;
}

static inline bool jf_bounds_include(jf_bounds outer, jf_bounds inner) {
    return outer.low <= inner.low && inner.high <= outer.high;
}

static inline bool jf_bounds_fit(jf_bounds bounds, jf_type type) {
    return jf_bounds_include(jf_bounds_of(type), bounds);
}

/* After C has converted the value to `type`. */
static inline jf_bounds jf_bounds_as(jf_bounds bounds, jf_type type) {
    return jf_bounds_fit(bounds, type) ? bounds : jf_bounds_of(type);
}

jf_bounds jf_bounds_of_either(jf_bounds a, jf_bounds b);

/* Of the true value of `a operation b`, which is one of + - * / % & | ^, or < and > for the shifts.
 * The operands' bounds must fit a type. */
jf_bounds jf_bounds_apply(char operation, jf_bounds a, jf_bounds b);

#endif
