/* The child process that holds the buffers and runs the kernels. main.c lists its commands. */
#ifndef HARNESS_H
#define HARNESS_H
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_WORDS = 67, MAX_THREADS = 2048 };
enum pages { SMALL_PAGES, HUGE_PAGES, EXACT_BLOCK };

/* Generated for each type of function. labutils/native/callers.py says what the words are. */
typedef void (*caller)(uint64_t *values);

struct job {
    caller call;
    uint64_t values[MAX_WORDS];
    int background; /* repeats until the other threads have finished */
    long calls, start_ns, end_ns, cpu_ns, crowding;
};

char *map_buffer(size_t bytes, size_t alignment, enum pages pages);
long now_ns(clockid_t clock);
long crowding(void);
int pin_member(int thread, int cpu);
struct job *job_of(int thread);
void run_team(long warm_ups, long repeats);

#endif
