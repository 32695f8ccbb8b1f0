// Gathers rows in PASSES passes over the indices. Each pass takes the rows of one stretch of the
// slab, which stays in cache while it is read again.
//
// A group looks through WINDOW indices, lists those that belong to its pass, and copies their rows.

#define WINDOWS ((COUNT + WINDOW - 1) / WINDOW)
#define INDEX_SLOTS ((WINDOW + GROUP - 1) / GROUP)
#define ROW_VECTORS (round_up(ROW, SECTOR) / VECTOR)

KERNEL(GROUP) passes(const GLOBAL u8 *RESTRICT in, const GLOBAL int *RESTRICT index, GLOBAL u8 *RESTRICT out) {
    SHARED u32 listed[WINDOW], length;
    const u32 slab = group_id() / ((u32)WINDOWS * PASSES), group = group_id() % ((u32)WINDOWS * PASSES);
    // Indices that lie close together would leave all the work to one pass, so they are dealt out in order.
    const bool spread = are_spread(index);
    const index_t first = (index_t)(spread ? group % WINDOWS : group / PASSES) * WINDOW;
    u32 taken[INDEX_SLOTS];
    UNROLL for (int slot = 0; slot < INDEX_SLOTS; slot++) {
        taken[slot] = spread ? index[least(first + least(slot * GROUP + thread_id(), WINDOW - 1), COUNT - 1)] : 0;
    }
    if (thread_id() == 0) length = 0;
    sync_group();
    UNROLL for (int slot = 0; slot < INDEX_SLOTS; slot++) {
        const u32 position = slot * GROUP + thread_id();
        const bool is_mine = spread ? taken[slot] / (((u32)EXTENT + PASSES - 1) / PASSES) == group / WINDOWS
                                    : position * PASSES / WINDOW == group % PASSES;
        if (is_mine && position < WINDOW && first + position < COUNT) listed[count_up(&length)] = position;
    }
    sync_group();

    const u32 vectors = length * ROW_VECTORS;
    NO_UNROLL for (u32 done = 0; done < vectors; done += GROUP * SLOTS) {
        index_t at[SLOTS];
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            const u32 vector = done + slot * GROUP + thread_id();
            const index_t row = vector < vectors ? (index_t)slab * COUNT + first + listed[vector / ROW_VECTORS] : ROWS;
            at[slot] = place_in_row(row, vector % ROW_VECTORS * VECTOR);
        }
        copy_vectors(in, index, out, at);
    }
}
