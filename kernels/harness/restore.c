/* Noticing what a kernel changes, and timing it with that put back before every call. */
#define _GNU_SOURCE
#include "steps.h"
#include <malloc.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Differs if any of the bytes differ, all but certainly. */
uint64_t digest_bytes(const void *start, long bytes)
{
    const unsigned char *x = start;
    uint64_t lanes[8] = {0}, whole = 0;
    for (long at = 0; at < bytes; at += sizeof lanes) {
        uint64_t words[8] = {0};
        if (bytes - at >= (long)sizeof words)
            __builtin_memcpy(words, x + at, sizeof words);
        else
            memcpy(words, x + at, bytes - at);
        for (int lane = 0; lane < 8; lane++) {
            uint64_t mixed = (lanes[lane] ^ words[lane]) * 0x9E3779B97F4A7C15u;
            lanes[lane] = mixed ^ mixed >> 29;
        }
    }
    for (int lane = 0; lane < 8; lane++)
        whole = (whole ^ whole >> 29 ^ lanes[lane]) * 0x9E3779B97F4A7C15u;
    return whole;
}

/* A loop, because the C library's copy sends large arrays past the caches. */
void copy_bytes(void *restrict to, const void *restrict from, long bytes)
{
    for (long at = 0; at < bytes; at++)
        ((char *)to)[at] = ((const char *)from)[at];
}

/* Takes the steps with malloc kept to its heap, where `changes_heap` can watch the blocks. */
void take_steps_on_heap(uint64_t *steps)
{
#ifdef M_MMAP_MAX
    mallopt(M_MMAP_MAX, 0);
    take_steps(steps);
    mallopt(M_MMAP_MAX, 65536); /* glibc's default */
#else
    take_steps(steps);
#endif
}

int changes_heap(uint64_t *steps, uint64_t heap_start)
{
    const char *start = (const char *)heap_start;
    uint64_t before = digest_bytes(start, (char *)sbrk(0) - start);
    take_steps(steps);
    return before != digest_bytes(start, (char *)sbrk(0) - start);
}

void do_nothing(void) {}

/* It ends before the next instruction starts. Else a short call would hide behind its last steps. */
static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
#if defined(__x86_64__)
    _mm_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Also waits until this thread's stores are done, so that they stay out of the next timing. */
static void meet(_Atomic long *arrivals, long wanted)
{
    ++*arrivals;
    for (long spins = 1; *arrivals < wanted; spins++)
        if (spins % 65536 == 0)
            sched_yield();
}

/* The ns that `calls` calls of `timed` take, with the steps `before` taken ahead of each.
 * What reading the clock costs is measured beside each call, and left out. */
long time_singly(uint64_t *before, uint64_t *timed, long warm_ups, long calls,
                 _Atomic long *arrivals, long threads)
{
    long total_ns = 0, meetings = 0;
    caller_of call = (caller_of)timed[0];
    for (long i = -warm_ups; i < calls; i++) {
        meet(arrivals, ++meetings * threads);
        take_steps(before);
        now_ns(); /* the steps may have pushed the clock's own code out of the caches */
        meet(arrivals, ++meetings * threads);
        long first_ns = now_ns(), start_ns = now_ns();
        call(timed + 2);
        long end_ns = now_ns();
        if (i >= 0)
            total_ns += (end_ns - start_ns) - (start_ns - first_ns);
    }
    return total_ns;
}
