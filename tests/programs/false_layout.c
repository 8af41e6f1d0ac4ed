// Preloaded behind libmi.so, this gives it a wrong description of one of glibc's fields, which DESCRIPTION
// names.
#include <stdint.h>

// Its size in bits, its count and its offset.
const uint32_t DESCRIPTION[3] = {64, 1, 56};
