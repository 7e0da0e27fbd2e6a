/* The files after this one are written for a float JF_F, and come once for each width.
 *
 * They use only operations that IEEE 754 defines to the bit, so every device gives the same result.
 * They choose by selects, never by branches, so that a CPU's compiler can vectorise them. */
#define JF_BY_WIDTH(narrow, wide) narrow
