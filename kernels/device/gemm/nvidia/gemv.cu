// A few rows times a large matrix, which is bound by reading B. A group owns a few lines of B, and its
// warps share K. They load both operands straight into the fragments of `mma.sync`, 16 bytes to a
// thread: the order of K within an instruction does not matter while A and B agree on it.
//
// Constants:
//   WARPS            warps in a group
//   LOADS_IN_FLIGHT  vectors of each line that a thread loads in a step

// Four neighbouring threads load neighbouring vectors of a line.
#define VECTOR_FACTORS (16 / FACTOR_BYTES)
#define LOAD_DEPTH (4 * VECTOR_FACTORS)

STATIC_ASSERT(FACTOR_BYTES == 2 && !SPLIT && A_K_MAJOR && B_K_MAJOR && K % VECTOR_FACTORS == 0);
STATIC_ASSERT(M <= TILE_M && TILE_M % 16 == 0 && TILE_N % 8 == 0 && TILE_K == WARPS * LOADS_IN_FLIGHT * LOAD_DEPTH);
STATIC_ASSERT(WARP_M == TILE_M && WARP_N == TILE_N);

// B is read once, so it leaves the L1 cache to A.
INLINE Fragment load_vector(const element *from, bool exists, const bool read_once) {
    Fragment vector = {};
#define LOAD_VECTOR(hints)                                                                                    \
    asm volatile("{ .reg .pred exists; setp.ne.u32 exists, %5, 0;"                                            \
                 "@exists ld.global.nc" hints ".v4.u32 {%0, %1, %2, %3}, [%4]; }"                             \
                 : "+r"(vector.at[0]), "+r"(vector.at[1]), "+r"(vector.at[2]), "+r"(vector.at[3])             \
                 : "l"(from), "r"((u32)exists))
    if (read_once) LOAD_VECTOR(".L1::no_allocate.L2::256B");
    else LOAD_VECTOR("");
    return vector;
}

// Unless it is told that one group will do, the assembler saves registers by issuing loads late.
KERNEL_RESIDENT(WARPS * 32, 1)
gemv(const element *RESTRICT a, const element *RESTRICT b, result *RESTRICT out) {
    SHARED float warp_sums[WARPS][M][TILE_N] ALIGNED(8);
    launch_dependent_grids();
    const Work work = locate(group_id());
    const u32 warp = thread_id() / 32, own_line = thread_id() % 32 / 4;
    const u32 own_k = warp * LOADS_IN_FLIGHT * LOAD_DEPTH + thread_id() % 4 * VECTOR_FACTORS;
    // Lines past the end repeat the last, and their sums are dropped.
    const auto a_line = [&](u32 i) { return a + (work.batch * M + min(8 * i + own_line, M - 1)) * K; };
    const auto b_line = [&](u32 j) { return b + (work.batch * N + min(work.column + 8 * j + own_line, (index_t)N - 1)) * K; };

    prefetch_output(out, work);
    float sums[2 * PAIRS] = {};
    NO_UNROLL for (index_t step = work.first_step; step < work.end_step; step++) {
        Fragment a_vectors[LOADS_IN_FLIGHT][TILE_M / 8] = {}, b_vectors[LOADS_IN_FLIGHT][FRAGMENTS_N];
        const auto load = [&](const element *line, const u32 number, const bool read_once) {
            const index_t k = step * TILE_K + own_k + number * LOAD_DEPTH;
            return load_vector(line + k, K % TILE_K == 0 || k < K, read_once);
        };
        UNROLL for (u32 j = 0; j < FRAGMENTS_N; j++)
            UNROLL for (u32 n = 0; n < LOADS_IN_FLIGHT; n++) b_vectors[n][j] = load(b_line(j), n, true);
        UNROLL for (u32 i = 0; i < CEILING(M, 8); i++)
            UNROLL for (u32 n = 0; n < LOADS_IN_FLIGHT; n++) a_vectors[n][i] = load(a_line(i), n, false);
        UNROLL for (u32 n = 0; n < 2 * LOADS_IN_FLIGHT; n++)
            UNROLL for (u32 i = 0; i < TILE_M / 16; i++) {
                const u32 *top = a_vectors[n / 2][2 * i].at + n % 2 * 2, *bottom = a_vectors[n / 2][2 * i + 1].at + n % 2 * 2;
                UNROLL for (u32 j = 0; j < FRAGMENTS_N; j++)
                    mma_sync(sums + (i * FRAGMENTS_N + j) * 4, {top[0], bottom[0], top[1], bottom[1]}, b_vectors[n / 2][j], n % 2);
            }
    }

    UNROLL for (u32 pair = 0; pair < PAIRS; pair++)
        if (row_of(pair) < M) *(float2 *)&warp_sums[warp][row_of(pair)][column_of(pair)] = {sums[2 * pair], sums[2 * pair + 1]};
    sync_group();
    for (u32 at = thread_id(); at < M * TILE_N; at += WARPS * 32) {
        const u32 row = at / TILE_N, column = at % TILE_N;
        float sum = 0;
        UNROLL for (u32 i = 0; i < WARPS; i++) sum += warp_sums[i][row][column];
        store_sum(results_of(out, work), row, work.column + column, sum);
    }
}
