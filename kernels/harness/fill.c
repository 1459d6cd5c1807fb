/* First touch. Values vary, because some CPUs skip stores of zero and hosts merge equal pages.
 * Element i gets number `first + i` of a sequence that labutils/measure/arrays.py can repeat. */
#include <stdint.h>

/* From 1 up to 2: sums and products of these are never subnormal, which would be slow. */
static inline double varied(uint32_t i) { return 1 + (int)(i * 2654435761u >> 8) * 0x1p-24; }

/* From 0 up to `kinds`, in an order that no branch predictor learns. */
static inline uint32_t scattered(uint32_t i, uint32_t kinds)
{
    uint32_t mixed = i * 2654435761u;
    return ((mixed ^ mixed >> 15) * 2246822519u >> 16) * kinds >> 16;
}

void vary_float64(double *x, long n, uint32_t first)
{
    for (long i = 0; i < n; i++)
        x[i] = varied(first + i);
}

void vary_float32(float *x, long n, uint32_t first)
{
    for (long i = 0; i < n; i++)
        x[i] = varied(first + i);
}

#define VARY_INTEGERS(bits)                                                                        \
    void vary_int##bits(uint##bits##_t *x, long n, uint32_t first, uint32_t least, uint32_t most)  \
    {                                                                                              \
        for (long i = 0; i < n; i++)                                                               \
            x[i] = least + scattered(first + i, most - least + 1);                                 \
    }
VARY_INTEGERS(8)
VARY_INTEGERS(16)
VARY_INTEGERS(32)
VARY_INTEGERS(64)

/* One value of any type: `pattern` holds eight bytes of it. */
void fill_bytes(void *start, long bytes, uint64_t pattern)
{
    unsigned char *x = start;
    long i = 0;
    for (; i + 8 <= bytes; i += 8)
        __builtin_memcpy(x + i, &pattern, 8);
    __builtin_memcpy(x + i, &pattern, bytes - i);
}
