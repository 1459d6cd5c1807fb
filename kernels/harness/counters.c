/* Counting events around any kernel, through Linux's perf_event_open. */
#include "steps.h"
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_EVENTS = 8 };

/* A stopped counter of this thread's work in user mode, which needs no privilege.
 * Returns a file descriptor, or minus an errno value. */
long open_counter(long type, uint64_t config)
{
    struct perf_event_attr event = {
        .size = sizeof event, .type = type, .config = config,
        .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* Returns 0 if the event can be counted, or else an errno value. */
long try_counter(long type, uint64_t config)
{
    long fd = open_counter(type, config);
    return fd < 0 ? -fd : close(fd);
}

/* Lets a counter from open_counter run on. Returns 0, or else an errno value. */
long start_counter(long fd) { return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? errno : 0; }

/* Counts over `calls` calls of a kernel, given as harness.h's caller and its values.
 * `events` holds a type and a config for each event. `readings` receives three numbers for each:
 * the count, and the ns for which it was wanted and really counted. All are 0 if it failed.
 * If there are steps `before`, they are taken ahead of each call, with the counters stopped. */
void count_calls(uint64_t caller, uint64_t *values, uint64_t *before, long warm_ups, long calls,
                 const uint64_t *events, long count, uint64_t *readings)
{
    void (*call)(uint64_t *) = (void (*)(uint64_t *))caller;
    long fds[MAX_EVENTS];
    count = count < MAX_EVENTS ? count : MAX_EVENTS;
    for (long e = 0; e < count; e++)
        fds[e] = open_counter(events[2 * e], events[2 * e + 1]);
    for (long i = 0; i < warm_ups; i++) {
        take_steps(before);
        call(values);
    }
    for (long done = 0, in_one_go = before[0] ? 1 : calls; done < calls; done += in_one_go) {
        take_steps(before);
        for (long e = 0; e < count; e++)
            start_counter(fds[e]);
        for (long i = 0; i < in_one_go; i++)
            call(values);
        for (long e = 0; e < count; e++)
            ioctl(fds[e], PERF_EVENT_IOC_DISABLE, 0);
    }
    for (long e = 0; e < count; e++) {
        uint64_t *reading = readings + 3 * e;
        if (read(fds[e], reading, 3 * sizeof *reading) != 3 * sizeof *reading)
            reading[0] = reading[1] = reading[2] = 0;
        close(fds[e]);
    }
}
