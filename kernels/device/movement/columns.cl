// Gathers rows of ROW units that are shorter than a vector.
//
// Every slab is gathered by the same indices. BAND slabs make a whole number of stores of STORE
// bytes, so a thread works out where the units of one store come from and uses that for REPEATS
// bands. A group has a window of GROUP * SLOTS stores of the band. Groups go through a band's windows
// in turn, or with WINDOWS_OUTERMOST, through all the bands for each window.
//
// With STAGED_BYTES, the group first copies its slabs to local memory, where scattered reads are cheap.

#define UNITS_PER_STORE (STORE / UNIT)
#define SLAB_BYTES ((index_t)EXTENT * ROW * UNIT)
#define SLAB_OUTPUT ((index_t)COUNT * ROW)
#define BAND_STORES ((BAND * SLAB_OUTPUT * UNIT + STORE - 1) / STORE)
#define WINDOWS ((BAND_STORES + GROUP * SLOTS - 1) / (GROUP * SLOTS))

// Gathers the group's stores, from `stage`, which holds the input from byte `staged_from` on, or else from `in`.
INLINE void gather_window(const GLOBAL u8 *RESTRICT in, const GLOBAL int *RESTRICT index, GLOBAL u8 *RESTRICT out,
                          index_t first_band, index_t first_store, const LOCAL u8 *stage, index_t staged_from,
                          bool staged) {
    UNROLL_BY(SLOTS_AT_ONCE) for (int slot = 0; slot < SLOTS; slot++) {
        const index_t store = first_store + slot * GROUP + thread_id();
        // Threads past the end do the last store's reads again, so that no load is behind a branch.
        const index_t first_unit = least(store, BAND_STORES - 1) * UNITS_PER_STORE;
        index_t source[UNITS_PER_STORE];
        UNROLL for (int unit = 0; unit < UNITS_PER_STORE; unit++) {
            // A band of all the slabs may end inside a store.
            const bool may_overhang = BAND > 1 && BAND * SLAB_OUTPUT % UNITS_PER_STORE != 0;
            const index_t number = may_overhang ? least(first_unit + unit, BAND * SLAB_OUTPUT - 1) : first_unit + unit;
            const index_t row = number / ROW, column = number % ROW;
            const index_t slab = first_band * BAND + (BAND == 1 ? 0 : row / COUNT);
            source[unit] = slab * SLAB_BYTES + ((index_t)index[row % COUNT] * ROW + column) * UNIT;
        }

        u32 words[REPEATS][4];
        UNROLL for (int repeat = 0; repeat < REPEATS; repeat++) {
            UNROLL for (int unit = 0; unit < UNITS_PER_STORE; unit++) {
                const index_t at = source[unit] + repeat * BAND * SLAB_BYTES;
                const bool all_inside = INPUT_BYTES % (REPEATS * BAND * SLAB_BYTES) == 0;
                append_unit(words[repeat], unit,
                            staged ? *(const LOCAL unit_t *)(stage + (u32)(at - staged_from))
                                   : *(const GLOBAL unit_t *)(in + (all_inside ? at : least(at, INPUT_BYTES - UNIT))));
            }
        }
        UNROLL for (int repeat = 0; repeat < REPEATS; repeat++) {
            const index_t at = ((first_band + repeat) * BAND_STORES + store) * STORE;
            if (store < BAND_STORES && at < OUTPUT_BYTES) store_words(out, at, words[repeat], STORE);
        }
    }
}

KERNEL(GROUP) columns(const GLOBAL u8 *RESTRICT in, const GLOBAL int *RESTRICT index, GLOBAL u8 *RESTRICT out) {
    read_ahead(in, index);
    const index_t first_band = (WINDOWS_OUTERMOST ? group_id() % BAND_SETS : group_id() / WINDOWS) * REPEATS;
    const index_t first_store = (WINDOWS_OUTERMOST ? group_id() / BAND_SETS : group_id() % WINDOWS) * (GROUP * SLOTS);
#ifdef STAGED_BYTES
#define STAGING_SLOTS ((STAGED_BYTES / VECTOR + GROUP - 1) / GROUP)
    SHARED uint4 stage[STAGED_BYTES / VECTOR];
    const index_t staged_from = round_down(first_band * BAND * SLAB_BYTES, VECTOR);
    const bool staged = are_spread(index);
    if (staged) {
        uint4 vectors[STAGING_SLOTS];
        UNROLL for (int slot = 0; slot < STAGING_SLOTS; slot++) {
            const index_t at = staged_from + least(slot * GROUP + thread_id(), STAGED_BYTES / VECTOR - 1) * VECTOR;
            vectors[slot] = load_vector(in, least(at, round_down(INPUT_BYTES - 1, VECTOR)));
        }
        UNROLL for (int slot = 0; slot < STAGING_SLOTS; slot++) {
            if (slot * GROUP + thread_id() < STAGED_BYTES / VECTOR) stage[slot * GROUP + thread_id()] = vectors[slot];
        }
    }
    sync_group();
    if (staged) {
        gather_window(in, index, out, first_band, first_store, (const LOCAL u8 *)stage, staged_from, true);
        return;
    }
#endif
    gather_window(in, index, out, first_band, first_store, 0, 0, false);
}
