// Split-K within a cluster, with no second launch. Each group leaves its partial sums in its shared
// memory, laid out as the output is. Then it adds up its share of every group's through distributed
// shared memory, in a fixed order so that every run gives the same bits.
//
// Constants:
//   EPILOGUE_PITCH  sums from one row in shared memory to the next

STATIC_ASSERT(CLUSTER_K == K_SPLITS && !PARTIAL_SUMS && !SPLIT && !IS_F64);
STATIC_ASSERT(EPILOGUE_PITCH >= OUT_TILE_N && EPILOGUE_PITCH % VECTOR_LENGTH == 0);

struct ALIGNED(8) Pair {
    real first, second;
};

INLINE void write_partial_sums(real *tile, u32 warp_row, const real *sums) {
    UNROLL for (u32 pair = 0; pair < PAIRS; pair++) {
        const u32 row = warp_row + row_of(pair), column = column_of(pair);
        if (SWAPPED) UNROLL for (u32 i = 0; i < 2; i++) tile[(column + i) * EPILOGUE_PITCH + row] = sums[2 * pair + i];
        else *(Pair *)(tile + row * EPILOGUE_PITCH + column) = {sums[2 * pair], sums[2 * pair + 1]};
    }
}

// Reads from the group that has the same tile as this one, and range `k_split` of K.
INLINE Reals load_partial_sums(const real *from, const u32 k_split) {
    Reals run;
    asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %4, %5;"
                 "ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [there]; }"
                 : "=" SUM(run.at[0]), "=" SUM(run.at[1]), "=" SUM(run.at[2]), "=" SUM(run.at[3])
                 : "r"((u32)__cvta_generic_to_shared(from)), "r"(k_split * MULTICAST + multicast_rank()) : "memory");
    return run;
}

// Finishes and stores a vector's worth of a row, of which `room` elements lie within the matrix.
INLINE void store_totals(output *to, index_t room, const real *totals) {
    if (OUT_N % VECTOR_LENGTH == 0) {
        union {
            output_vector whole;
            output at[VECTOR_LENGTH];
        } run = {};
        if (HAS_BETA) run.whole = *(output_vector *)to;
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++) run.at[i] = finish(totals[i], run.at[i]);
        *(output_vector *)to = run.whole;
    } else {
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++)
            if (i < room) to[i] = finish(totals[i], HAS_BETA ? to[i] : 0);
    }
}

// `threads` threads of each group take part.
template <u32 threads> INLINE void reduce_partial_sums(output *out, Work work, const real *tile, u32 thread) {
    const u32 runs = OUT_TILE_N / VECTOR_LENGTH, all_runs = LESSER(OUT_TILE_M, OUT_M) * runs;
    const u32 rounds = CEILING(all_runs, K_SPLITS * threads), in_flight = LESSER(CEILING(12, K_SPLITS), rounds);
    const auto run_of = [&](u32 round) { return (round * K_SPLITS + work.k_split) * threads + thread; };
    const auto row_at = [&](u32 run) { return out_row(work) + run / runs; };
    const auto column_at = [&](u32 run) { return out_column(work) + run % runs * VECTOR_LENGTH; };
    // Only what is stored is loaded: no other load would be awaited before its group may end.
    const auto is_stored = [&](u32 run) { return run < all_runs && row_at(run) < OUT_M && column_at(run) < OUT_N; };
    NO_UNROLL for (u32 first = 0; first < rounds; first += in_flight) {
        Reals partial[in_flight][K_SPLITS];
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            const u32 run = run_of(first + i);
            const real *from = tile + run / runs * EPILOGUE_PITCH + run % runs * VECTOR_LENGTH;
            if (is_stored(run)) UNROLL for (u32 j = 0; j < K_SPLITS; j++) partial[i][j] = load_partial_sums(from, j);
        }
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            const u32 run = run_of(first + i);
            if (!is_stored(run)) continue;
            const index_t row = row_at(run), column = column_at(run);
            UNROLL for (u32 j = 1; j < K_SPLITS; j++)
                UNROLL for (u32 at = 0; at < VECTOR_LENGTH; at++) partial[i][0].at[at] += partial[i][j].at[at];
            store_totals(out + ((work.batch * OUT_M + row) * OUT_N + column), OUT_N - column, partial[i][0].at);
        }
    }
}
