/* Pinned threads that start their jobs together and time them. Thread 0 is the main thread. */
#include "harness.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

/* Aligned so that no two threads' results share a cache line. */
static struct member {
    _Alignas(256) struct job job;
    sem_t start;
    pthread_t thread;
} members[MAX_THREADS];

static int team_size = 1, active;
static long warm_up_calls, timed_calls;
static sem_t finished;
static _Alignas(256) _Atomic int arrived, warmed, working;

long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Spinning releases all threads within a microsecond; sleeping would not. */
static void meet(_Atomic int *count)
{
    ++*count;
    for (long spins = 1; *count < active; spins++)
        if (spins % 65536 == 0)
            sched_yield();
}

static void work(struct job *job)
{
    const caller call = job->call;
    const long repeats = timed_calls;
    long calls = 0;
    meet(&arrived);
    for (long i = 0; i < (job->background ? 0 : warm_up_calls); i++)
        call(job->values);
    long crowding_before = crowding();
    meet(&warmed);
    long cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    job->start_ns = now_ns(CLOCK_MONOTONIC);
    if (job->background)
        for (; working || !calls; calls++)
            call(job->values);
    else
        for (; calls < repeats; calls++)
            call(job->values);
    job->end_ns = now_ns(CLOCK_MONOTONIC);
    job->cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    job->calls = calls;
    if (!job->background)
        working--;
    long crowding_after = crowding();
    job->crowding = crowding_before > crowding_after ? crowding_before : crowding_after;
}

static void *serve(void *argument)
{
    struct member *self = argument;
    for (;;)
        if (sem_wait(&self->start) == 0) {
            work(&self->job);
            sem_post(&finished);
        }
    return NULL;
}

/* Pins a thread, starting it first if it is the next new one. Returns an errno value. */
int pin_member(int thread, int cpu)
{
    struct member *member = &members[thread];
    if (thread > team_size || thread >= MAX_THREADS)
        return EINVAL;
    if (thread == team_size) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 1 << 20);
        sem_init(&member->start, 0, 0);
        int error = pthread_create(&member->thread, &attributes, serve, member);
        if (error)
            return error;
        team_size++;
    }
    cpu_set_t only[8] = {0}; /* one cpu_set_t ends at CPU 1023 */
    CPU_SET_S(cpu, sizeof only, only);
    return pthread_setaffinity_np(thread ? member->thread : pthread_self(), sizeof only, only);
}

struct job *job_of(int thread)
{
    return thread < team_size ? &members[thread].job : NULL;
}

void run_team(long warm_ups, long repeats)
{
    warm_up_calls = warm_ups;
    timed_calls = repeats;
    active = 0;
    arrived = 0;
    warmed = 0;
    working = 0;
    for (int t = 0; t < team_size; t++)
        if (members[t].job.call) {
            active++;
            working += !members[t].job.background;
        }
    sem_init(&finished, 0, 0);
    for (int t = 1; t < team_size; t++)
        if (members[t].job.call)
            sem_post(&members[t].start);
    if (members[0].job.call)
        work(&members[0].job);
    for (int t = 1; t < team_size; t++)
        while (members[t].job.call && sem_wait(&finished))
            ;
}
