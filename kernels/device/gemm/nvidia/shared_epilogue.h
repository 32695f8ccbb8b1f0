// The epilogue through shared memory. A fragment's row of 16-bit results is half a sector, so they are
// collected in a tile, laid out as the output is, and leave it in aligned vectors wherever its rows start.
//
// Constants:
//   EPILOGUE_PITCH  elements from one row of that tile to the next

STATIC_ASSERT(OUTPUT_BYTES == 2 && !HAS_BETA && K_SPLITS == 1);
// An odd number of vectors, so that a fragment's eight rows lie in different banks.
STATIC_ASSERT(EPILOGUE_PITCH >= OUT_TILE_N && EPILOGUE_PITCH % 16 == 8);
// `stmatrix` does the transposing.
STATIC_ASSERT(!SWAPPED || (SM >= 90 && WARP_M == 16));

INLINE u32 round_pair(const real *sums, u32 pair) {
    u32 both;
    const float first = ALPHA * sums[2 * pair], second = ALPHA * sums[2 * pair + 1];
    if (OUTPUT_IS_BF16) asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
    else asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
    return both;
}

INLINE void write_epilogue_tile(output *tile, u32 warp_row, u32 warp_column, const real *sums) {
#if SWAPPED
    const output *own = tile + (warp_column + thread_id() % 8) * EPILOGUE_PITCH + warp_row + (thread_id() & 8);
    UNROLL for (u32 i = 0; i < FRAGMENTS_N; i++)
        asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};"
                     :: "r"((u32)__cvta_generic_to_shared(own + 8 * i * EPILOGUE_PITCH)),
                        "r"(round_pair(sums, 2 * i)), "r"(round_pair(sums, 2 * i + 1)) : "memory");
#else
    output *corner = tile + warp_row * EPILOGUE_PITCH + warp_column;
    UNROLL for (u32 pair = 0; pair < PAIRS; pair++)
        *(u32 *)(corner + row_of(pair) * EPILOGUE_PITCH + column_of(pair)) = round_pair(sums, pair);
#endif
}

// Stores `rows` rows of the tile from `first_row`, shared among `threads` threads. Unrolling takes registers.
template <u32 rows, u32 threads, bool unrolled = OUT_N % 8 == 0>
INLINE void store_epilogue_tile(output *out, Work work, const output *tile, u32 first_row, u32 thread) {
    const index_t top = out_row(work) + first_row, left = out_column(work);
    tile += first_row * EPILOGUE_PITCH;
    if (top >= OUT_M || left >= OUT_N) return;
    const u32 run = 8, runs = OUT_TILE_N / run, rounds = CEILING(LESSER(rows, OUT_M) * runs, threads);
    const u32 height = OUT_M % OUT_TILE_M == 0 ? rows : LESSER(OUT_M - top, rows);
    const u32 width = OUT_N % OUT_TILE_N == 0 ? OUT_TILE_N : LESSER(OUT_N - left, OUT_TILE_N);
    const index_t corner = (work.batch * OUT_M + top) * OUT_N + left;
    // The elements of a row that come before its first aligned vector.
    const auto head = [&](u32 row) { return OUT_N % run == 0 ? 0 : (u32)(0 - corner - row * OUT_N) % run; };
    // Where rounds take whole rows, a thread's addresses differ by constants.
    const auto row_in = [&](u32 round) {
        return threads % runs == 0 ? round * (threads / runs) + thread / runs : (round * threads + thread) / runs;
    };
    const auto column_in = [&](u32 round) { return (threads % runs == 0 ? thread : round * threads + thread) % runs * run; };

    const u32 in_flight = LESSER(rounds, unrolled ? 8 : 4);
    UNROLL_BY((unrolled ? rounds : 1)) for (u32 first = 0; first < rounds; first += in_flight) {
        uint4 held[in_flight];
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            const u32 row = min(row_in(first + i), rows - 1);
            const output *from = tile + row * EPILOGUE_PITCH + column_in(first + i);
            held[i] = OUT_N % run == 0 ? *(const uint4 *)from : load_unaligned(from, head(row));
        }
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            const u32 row = row_in(first + i), column = column_in(first + i) + head(row);
            if (row < height && column + run <= width) *(uint4 *)(out + corner + ((u64)row * OUT_N + column)) = held[i];
        }
    }
#if OUT_N % 8 != 0
    _Pragma("unroll 4") for (u32 at = thread; at < height * 2 * run; at += threads) {
        const u32 row = at / (2 * run), before = LESSER(head(row), width);
        const bool in_head = at / run % 2 == 0;
        const u32 column = at % run + (in_head ? 0 : width - (width - before) % run);
        if (column < (in_head ? before : width))
            out[corner + (index_t)row * OUT_N + column] = tile[row * EPILOGUE_PITCH + column];
    }
#endif
}
