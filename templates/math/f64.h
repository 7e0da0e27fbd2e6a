/* The same files again, for f64. */
#undef JF_BY_WIDTH
#define JF_BY_WIDTH(narrow, wide) wide
