/* Putting other pages under an array. Its address and its contents stay as they are. */
#define _GNU_SOURCE
#include "random.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 2 << 20, HELD_CHUNKS = 8, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

/* Moves up to a chunk. The old pages are held for a while, or the system would give them straight
   back. Returns 0, or else an errno value with nothing changed. */
int move_chunk(uint64_t address, long bytes, int huge)
{
    static char *room;
    static uint64_t seed = 1;
    if (!room) {
        char *region = mmap(NULL, (HELD_CHUNKS + 2L) * CHUNK_BYTES, PROT_NONE, ANONYMOUS, -1, 0);
        if (region == MAP_FAILED)
            return errno;
        room = region + CHUNK_BYTES - (uintptr_t)region % CHUNK_BYTES;
    }
    char *start = (char *)address, *held = room + (1 + random_below(&seed, HELD_CHUNKS)) * CHUNK_BYTES;
    if (mprotect(room, bytes, PROT_READ | PROT_WRITE))
        return errno;
    madvise(room, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memcpy(room, start, bytes);
    if (mremap(start, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, held) == MAP_FAILED)
        return errno;
    if (mremap(room, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
        mmap(room, bytes, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
    mprotect(held, bytes, PROT_NONE); /* so that they do not count against the limit on data */
    return 0;
}
