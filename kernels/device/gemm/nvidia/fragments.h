// The epilogue of NVIDIA's matrix units: from a warp's sums to the output.
//
// A warp holds its sums in accumulator fragments of 16 x 8. A thread has four of each: two neighbours
// in a row, and the two that lie eight rows further down.
//
// Constants:
//   WARP_M, WARP_N  a warp's sums, down and across
//   SPLIT           whether the factors were f16 parts of f32, whose scales are applied here
//   RESIDUES        whether the factors were residues of f64, whose sums residues.h stores

STATIC_ASSERT(WARP_M % 16 == 0 && WARP_N % 8 == 0 && STORE_RUN == 2);

#define FRAGMENTS_N (WARP_N / 8)
#define PAIRS (WARP_M * WARP_N / 64)

// Where a thread's pair of sums lies in its warp's part of the tile.
INLINE u32 row_of(u32 pair) { return pair / 2 / FRAGMENTS_N * 16 + pair % 2 * 8 + thread_id() % 32 / 4; }
INLINE u32 column_of(u32 pair) { return pair / 2 % FRAGMENTS_N * 8 + thread_id() % 4 * 2; }

// The output's extents and a tile's, as the output is stored.
#define OUT_M (SWAPPED ? N : M)
#define OUT_N (SWAPPED ? M : N)
#define OUT_TILE_M (SWAPPED ? TILE_N : TILE_M)
#define OUT_TILE_N (SWAPPED ? TILE_M : TILE_N)

INLINE index_t out_row(Work work) { return SWAPPED ? work.column : work.row; }
INLINE index_t out_column(Work work) { return SWAPPED ? work.row : work.column; }

// Touches a tile's corner ahead of the epilogue, which then has no page to look up. Thread 32 does it.
INLINE void prefetch_output(result *out, Work work) {
    if (!RESIDUES && thread_id() == 32 && work.row < M && work.column < N)
        asm volatile("prefetch.global.L2 [%0];" :: "l"(results_of(out, work) + (out_row(work) * OUT_N + out_column(work))));
}

#if SPLIT
// `untrusted` has a bit for each pair.
STATIC_ASSERT(PAIRS <= 32);

INLINE void store_fragments(result *out, Work work, u32 warp_row, u32 warp_column, real *sums ORIGINALS_PARAMETERS) {
    const index_t top = work.row + warp_row, left = work.column + warp_column;
    scales += FIRST_SCALE(work.batch, work.k_split);
    u32 untrusted = 0;
    UNROLL for (u32 i = 0; i < 2 * PAIRS; i++) {
        index_t row = top + row_of(i / 2), column = left + column_of(i / 2) + i % 2;
        const float row_scale = __ldg(scales + LESSER(row, M - 1));
        const bool trusted = restore(sums + i, row_scale, __ldg(scales + M + LESSER(column, N - 1)));
        if (!trusted && row < M && column < N) untrusted |= 1u << i / 2;
    }
    UNROLL for (u32 pair = 0; pair < PAIRS; pair++)
        if (!(untrusted >> pair & 1))
            store_sums(results_of(out, work), top + row_of(pair), left + column_of(pair), sums + 2 * pair);
    // The whole warp takes each untrusted pair: one thread would hold up its tile for as long as the product takes.
    while (const u32 lanes = __ballot_sync(~0u, untrusted != 0)) {
        const u32 owner = __ffs(lanes) - 1, pair = __ffs(untrusted) - 1;
        const index_t row = top + __shfl_sync(~0u, row_of(pair), owner);
        const index_t first = left + __shfl_sync(~0u, column_of(pair), owner);
        const bool owns = thread_id() % 32 == owner;
        if (owns) untrusted &= untrusted - 1;
        NO_UNROLL for (index_t column = first; column < LESSER(first + 2, N); column++) {
            const float sum = plain_sum(a, b, work, row, column);
            if (owns) store_sum(results_of(out, work), row, column, sum);
        }
    }
}
#else
#define ORIGINALS_PARAMETERS
#define ORIGINALS
#endif

#if !SPLIT && !RESIDUES
INLINE void store_fragments(result *out, Work work, u32 warp_row, u32 warp_column, const real *sums) {
    UNROLL for (u32 pair = 0; pair < PAIRS; pair++)
        store_sums(results_of(out, work), work.row + warp_row + row_of(pair),
                   work.column + warp_column + column_of(pair), sums + 2 * pair);
}
#endif
