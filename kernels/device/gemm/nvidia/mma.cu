// The product on `mma.sync`, for sm_80 and later. A group owns a tile, and a warp a part of it.
//
// `cp.async` fills a multistage pipeline in shared memory. A warp loads one iteration's fragments while
// it multiplies those of the iteration before, across the barrier too.
//
// Constants:
//   WARP_M, WARP_N       a warp's sums, down and across
//   STAGES, STAGE_BYTES  the pipeline's stages, and the size of each
//   A_ROWS, B_ROWS       the stored rows of one matrix of an operand, after any padding or splitting
//   A_STRIDE, B_STRIDE   factors from one of those rows to the next
//   SHARED_EPILOGUE      whether results are stored by shared_epilogue.h

#define WARPS_M (TILE_M / WARP_M)
#define THREADS (WARPS_M * TILE_N / WARP_N * 32)
// An iteration takes one k-block, or, if split, one of high parts and one of low parts.
#define PARTS (SPLIT ? 2 : 1)
#define ITERATIONS (K_BLOCKS / PARTS)
// The iterations over which a step's copies are spread. A short pipeline cannot wait for them.
#define COPY_ITERATIONS (STAGES > 2 ? ITERATIONS : 1)

STATIC_ASSERT(TILE_M % WARP_M == 0 && TILE_N % WARP_N == 0 && WARP_N % 16 == 0);
STATIC_ASSERT(TILE_K * PARTS == ROW_FACTORS);
STATIC_ASSERT(STAGES >= 2 && STAGE_BYTES == (TILE_M + TILE_N) * ROW_BYTES);
// `cp.async` copies aligned chunks, and every thread as many.
STATIC_ASSERT(A_STRIDE % CHUNK_FACTORS == 0 && B_STRIDE % CHUNK_FACTORS == 0);
STATIC_ASSERT(TILE_M * ROW_BYTES % (16 * THREADS) == 0 && TILE_N * ROW_BYTES % (16 * THREADS) == 0);
// A tile that is not K-major is whole boxes.
STATIC_ASSERT((A_K_MAJOR || TILE_M % ROW_FACTORS == 0) && (B_K_MAJOR || TILE_N % ROW_FACTORS == 0));

// A thread's share in copying one operand's tiles, a step after another.
template <bool k_major, index_t lines, index_t rows, index_t stride, u32 tile> struct Copier {
    static constexpr u32 row_threads = (k_major ? ROW_FACTORS : tile) / CHUNK_FACTORS, height = THREADS / row_threads;
    static constexpr u32 copies = tile * ROW_BYTES / 16 / THREADS;
    const u8 *from;
    index_t line, k;
    u32 own;

    __device__ Copier(const u8 *matrices, Work work, index_t first_line) {
        const u32 along = thread_id() % row_threads * CHUNK_FACTORS, across = thread_id() / row_threads;
        const u32 own_line = k_major ? across : along, own_k = k_major ? along : across;
        own = offset_in_tile(k_major, own_line, own_k);
        line = first_line + own_line;
        k = work.first_step * ROW_FACTORS + own_k;
        const u64 row = (u64)work.batch * rows + (k_major ? line : k);
        from = matrices + (row * stride + (k_major ? k : line)) * FACTOR_BYTES;
    }

    // Starts one iteration's copies, with zeros for what lies outside the matrix.
    __device__ void copy(u32 to, const u32 iteration, bool has_step) {
        UNROLL for (u32 i = 0; i < copies; i++) {
            if (i * COPY_ITERATIONS / copies != iteration || !has_step) continue;
            const u32 lines_on = k_major ? i * height : 0, k_on = k_major ? 0 : i * height;
            const bool has_line = lines % tile == 0 || line + lines_on < lines;
            const bool has_k = SPLIT || K % TILE_K == 0 ? true : k + k_on < K;
            asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                         :: "r"(to + combine_offsets(own, offset_in_tile(k_major, lines_on, k_on))),
                            "l"(from + (u64)i * height * stride * FACTOR_BYTES), "r"(has_line && has_k ? 16 : 0)
                         : "memory");
        }
        if (iteration + 1 < COPY_ITERATIONS) return;
        k += ROW_FACTORS;
        from += (u64)ROW_BYTES * (k_major ? 1 : stride);
    }
};

// A warp's fragments for one iteration.
struct Fragments {
    Fragment a[WARP_M / 16][PARTS], b[WARP_N / 16][PARTS];
};

INLINE void load_lines(Fragment *parts, const Side side, u32 tile, u32 warp_line, const u32 line, const u32 iteration) {
    UNROLL for (u32 part = 0; part < PARTS; part++)
        parts[part] = load_fragment(side, tile, warp_line, line, part * ITERATIONS + iteration);
#if FACTOR_BYTES == 4
    // The instruction itself would cut the extra bits off.
    UNROLL for (u32 i = 0; i < FRAGMENT_WORDS; i++)
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(parts->at[i]) : "f"(as_float(parts->at[i])));
#endif
}

// Rows are walked in serpentine order, so that each instruction shares a fragment with the one before it.
INLINE void accumulate(real *sums, const Fragments &fragments) {
    UNROLL for (u32 i = 0; i < WARP_M / 16; i++)
        UNROLL for (u32 along = 0; along < FRAGMENTS_N; along++) {
            const u32 j = i % 2 ? FRAGMENTS_N - 1 - along : along;
            const Fragment *a = fragments.a[i], *b = fragments.b[j / 2];
            real *four_sums = sums + (i * FRAGMENTS_N + j) * 4;
#if SPLIT
            // The matrix unit truncates, so the long sum is kept outside it.
            float part[4] = {};
            mma_sync(part, a[0], b[1], j % 2);
            mma_sync(part, a[1], b[0], j % 2);
            UNROLL for (u32 at = 0; at < 4; at++) part[at] *= LOW_WEIGHT;
            mma_sync(part, a[0], b[0], j % 2);
            UNROLL for (u32 at = 0; at < 4; at++) four_sums[at] += part[at];
#else
            mma_sync(four_sums, *a, *b, j % 2);
#endif
        }
}

KERNEL_RESIDENT(THREADS, 1)
multiply(const u8 *RESTRICT a_factors, const u8 *RESTRICT b_factors, result *RESTRICT out ORIGINALS_PARAMETERS) {
    wait_for_prior_grid();
    launch_dependent_grids();
    const Work work = locate(group_id());
    const u32 warp_row = thread_id() / 32 % WARPS_M * WARP_M, warp_column = thread_id() / 32 / WARPS_M * WARP_N;
    Copier<A_K_MAJOR, M, A_ROWS, A_STRIDE, TILE_M> a_copier(a_factors, work, work.row);
    Copier<B_K_MAJOR, N, B_ROWS, B_STRIDE, TILE_N> b_copier(b_factors, work, work.column);
    const auto copy = [&](u32 stage, index_t step, const u32 iteration) {
        a_copier.copy(stage, iteration, step < work.end_step);
        b_copier.copy(stage + B_START, iteration, step < work.end_step);
        if (iteration == COPY_ITERATIONS - 1) asm volatile("cp.async.commit_group;" ::: "memory");
    };
    const u32 last_stage = shared_start() + (STAGES - 1) * STAGE_BYTES;
    UNROLL for (u32 i = 0; i < (STAGES - 1) * COPY_ITERATIONS; i++)
        copy(shared_start() + i / COPY_ITERATIONS * STAGE_BYTES, work.first_step + i / COPY_ITERATIONS, i % COPY_ITERATIONS);

    prefetch_output(out, work);

    real sums[2 * PAIRS] = {};
    // The matrix unit keeps 14 bits of a sum of fp8 products, so each step's is added up outside it.
    real of_step[2 * PAIRS] = {};
    const auto multiply_by = [&](const Fragments &fragments, const bool ends_step) {
        accumulate(IS_FP8 ? of_step : sums, fragments);
        if (IS_FP8 && ends_step) UNROLL for (u32 i = 0; i < 2 * PAIRS; i++) sums[i] += of_step[i], of_step[i] = 0;
    };
    Fragments fragments[2] = {};
    u32 stage = shared_start(), free_stage = last_stage;
    NO_UNROLL for (index_t step = work.first_step; step < work.end_step; step++) {
        asm volatile("cp.async.wait_group %0;" :: "n"(STAGES - 2) : "memory");
        sync_group();
        UNROLL for (u32 iteration = 0; iteration < ITERATIONS; iteration++) {
            Fragments &next = fragments[iteration % 2];
            UNROLL for (u32 i = 0; i < WARP_M / 16; i++) load_lines(next.a[i], A_SIDE, stage, warp_row, 16 * i, iteration);
            UNROLL for (u32 j = 0; j < WARP_N / 16; j++)
                load_lines(next.b[j], B_SIDE, stage + B_START, warp_column, 16 * j, iteration);
            if (iteration < COPY_ITERATIONS) copy(free_stage, step + STAGES - 1, iteration);
            multiply_by(fragments[1 - iteration % 2], iteration == 0);
        }
        free_stage = stage;
        stage = stage == last_stage ? shared_start() : stage + STAGE_BYTES;
    }
    multiply_by(fragments[1], true);

#if SHARED_EPILOGUE
    sync_group();
    write_epilogue_tile((output *)shared_memory, warp_row, warp_column, sums);
    sync_group();
    store_epilogue_tile<TILE_M, THREADS>(out, work, (const output *)shared_memory, 0, thread_id());
#else
    store_fragments(out, work, warp_row, warp_column, sums ORIGINALS);
#endif
}
