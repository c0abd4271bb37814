// Compiled as C++23 with the flags of each package, which must leave the standard alone.
static_assert(__cplusplus > 202002L, "the package lowered the language standard");
