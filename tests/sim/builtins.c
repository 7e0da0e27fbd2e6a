/* The stand-in's builtins library. All that matters is whether it can be opened. */
const int sim_has_builtins = 1;
