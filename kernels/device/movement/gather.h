// What a gather, which takes COUNT rows from each slab of EXTENT, can do before it reads its rows.

#define LINE 128

// Guesses from a few indices whether they reach much of a slab. A wrong guess only costs time.
INLINE bool are_spread(const GLOBAL int *RESTRICT index) {
    int low = index[0], high = low;
    UNROLL for (int sample = 1; sample < 4; sample++) {
        const int value = index[(u64)(COUNT - 1) * sample / 3];
        low = min(low, value), high = max(high, value);
    }
    return EXTENT == 1 || INPUT_BYTES / SLABS <= SECTOR || high - low > EXTENT / 16;
}

INLINE void prefetch(const GLOBAL u8 *at) {
#ifdef HAS_PTX
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
#endif
}

// The line that this thread fetches early of an array that `groups` groups go through in order;
// at or past `bytes` if there is none. The first groups to reach a burst fetch all of it.
INLINE index_t line_ahead(index_t bytes, u32 groups) {
    const u32 bursts = (bytes + BURST - 1) / BURST, period = (groups + bursts - 1) / bursts;
    const u32 size = ((u64)bytes * period + groups - 1) / groups, group = group_id() % groups;
    const u32 line = group % period * GROUP + thread_id();
    return line <= size / LINE ? (index_t)(group / period) * size + line * LINE : bytes;
}

// Reads that trickle into a stream of writes make memory turn round for each, so they are bunched.
// Older cards' caches may not hold a burst until it is used.
INLINE void read_ahead(const GLOBAL u8 *RESTRICT in, const GLOBAL int *RESTRICT index) {
#if PTX_ARCH >= 900 && defined(INPUT_GROUPS)
    const index_t in_input = line_ahead(INPUT_BYTES, INPUT_GROUPS);
    if (in_input < INPUT_BYTES && are_spread(index)) prefetch(in + in_input);
#endif
#if PTX_ARCH >= 900 && defined(INDEX_GROUPS)
    const index_t in_index = line_ahead((index_t)COUNT * 4, INDEX_GROUPS);
    if (in_index < (index_t)COUNT * 4) prefetch((const GLOBAL u8 *)index + in_index);
#endif
}
