/* The kernels of stream.c with streaming stores, which write whole lines past the caches and so
 * need no write-allocate. `a` must start on a cache line. */
#include "simd.h"

static inline void stream(double *to, vec v)
{
#if defined(__AVX__)
    __asm__("vmovntpd %1, %0" : "=m"(*(vec *)to) : "v"(v));
#elif defined(__x86_64__)
    __asm__("movntpd %1, %0" : "=m"(*(vec *)to) : "x"(v));
#elif defined(__aarch64__) /* only a hint there, and many Arm cores stream without it */
    __asm__("stnp %d1, %d2, %0" : "=Q"(*(vec *)to) : "w"(v[0]), "w"(v[1]));
#else
    store(to, v);
#endif
}

/* Streaming stores may still be on their way when the loop ends. This waits for them. */
static inline void fence(void)
{
#ifdef __x86_64__
    __asm__ volatile("sfence" ::: "memory");
#endif
}

void copy(double *restrict a, const double *restrict b, long n)
{
    long i = 0;
    for (; i + LANES <= n; i += LANES)
        stream(a + i, load(b + i));
    for (; i < n; i++)
        a[i] = b[i];
    fence();
}

void scale(double *restrict a, const double *restrict b, double s, long n)
{
    long i = 0;
    for (; i + LANES <= n; i += LANES)
        stream(a + i, s * load(b + i));
    for (; i < n; i++)
        a[i] = s * b[i];
    fence();
}

void add(double *restrict a, const double *restrict b, const double *restrict c, long n)
{
    long i = 0;
    for (; i + LANES <= n; i += LANES)
        stream(a + i, load(b + i) + load(c + i));
    for (; i < n; i++)
        a[i] = b[i] + c[i];
    fence();
}

/* 2 loads, 1 streaming store: 24 bytes, and no write-allocate. 2 flops. */
void triad(double *restrict a, const double *restrict b, const double *restrict c,
           double s, long n)
{
    long i = 0;
    for (; i + LANES <= n; i += LANES) /* LANES elements at once */
        stream(a + i, load(b + i) + s * load(c + i));
    for (; i < n; i++)
        a[i] = b[i] + s * c[i];
    fence();
}

void schoenauer(double *restrict a, const double *restrict b, const double *restrict c,
                const double *restrict d, long n)
{
    long i = 0;
    for (; i + LANES <= n; i += LANES)
        stream(a + i, load(b + i) + load(c + i) * load(d + i));
    for (; i < n; i++)
        a[i] = b[i] + c[i] * d[i];
    fence();
}
