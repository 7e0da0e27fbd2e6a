/* The README's example is a whole program. */
#include "README.md.h"
