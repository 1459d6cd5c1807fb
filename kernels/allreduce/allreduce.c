// The operator of a reproducible MPI_Allreduce. Integer addition is associative, so every tree
// that MPI may choose gives the same bits. It names no MPI type, and so needs no mpi.h.
#include "accumulator.c"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Accumulators travel least significant byte first."
#endif

// One element of the reduction. labutils/sums/mpi.py packs it.
struct share {
    uint64_t words[ACCUMULATOR_WORDS];
    int32_t wraps;         // the true sum is words + wraps * 2^4288
    int32_t failed_rank;   // the highest rank whose input was bad, or -1
    int32_t fewest, most;  // accumulators that a rank has brought
};

static int is_negative(const struct share *share) {
    return share->words[ACCUMULATOR_WORDS - 1] >> 63;
}

static void merge_share(struct share *total, const struct share *other) {
    int negatives = is_negative(total) + is_negative(other);
    accumulator_merge(total->words, other->words);
    // Counted, not flagged: whether a partial sum wraps depends on the tree, and may be undone.
    total->wraps += other->wraps;
    if (negatives == 0 && is_negative(total)) total->wraps++;
    if (negatives == 2 && !is_negative(total)) total->wraps--;
    if (other->failed_rank > total->failed_rank) total->failed_rank = other->failed_rank;
    if (other->fewest < total->fewest) total->fewest = other->fewest;
    if (other->most > total->most) total->most = other->most;
}

// An MPI_User_function. The last argument points to an MPI_Datatype, which is not needed.
void merge_shares(void *others, void *totals, int *count, void *datatype) {
    (void)datatype;
    for (int i = 0; i < *count; i++)
        merge_share((struct share *)totals + i, (const struct share *)others + i);
}
