// The product on Hopper: a persistent, warp-specialised kernel. A group stays on its multiprocessor and
// takes one piece of work after another.
//
// In the producer warpgroup, one thread keeps the pipeline full by TMA, running ahead into the next
// piece, and three epilogue warps store the results that pass through shared memory, but for the last
// piece's. Each consumer warpgroup multiplies one or two blocks of 64 rows of the tile. The groups of a
// cluster take neighbouring tiles, and each multicasts a part of the operand that they share; or they
// take ranges of K; or both.
//
// Constants:
//   CONSUMERS                 consumer warpgroups
//   CLUSTERS, PIECES          the clusters launched, and the pieces of work that they share
//   STAGES, STAGE_BYTES       the pipeline's stages, and the size of each
//   A_BOXES, B_BOXES          TMA loads for a stage's tile of each operand
//   A_BOX_LINES, B_BOX_LINES  the lines that each load brings
//   SHARED_EPILOGUE           whether results are stored by shared_epilogue.h
//   EPILOGUE_START            where the epilogue's tile lies in shared memory: after the stages, or over them
//   BARRIERS_START            where the mbarriers lie, after both

#define M_BLOCKS (TILE_M / 64 / CONSUMERS)
#define PRODUCER_THREADS 128
#define EPILOGUE_THREADS 96
#define CONSUMER_THREADS (CONSUMERS * 128)
#define THREADS (PRODUCER_THREADS + CONSUMER_THREADS)
// The commit groups that may still run when a consumer goes on to the next step, which overwrites A's fragments
// and fp8's short sums.
#define WGMMA_IN_FLIGHT (A_IN_REGISTERS || IS_FP8 ? 0 : 1)
#define EPILOGUE_REUSES_STAGES (EPILOGUE_START < STAGES * STAGE_BYTES)

STATIC_ASSERT(CONSUMERS <= 3 && TILE_M == CONSUMERS * M_BLOCKS * 64 && TILE_N == WARP_N);
STATIC_ASSERT(M_BLOCKS == 1 || !(SPLIT || A_IN_REGISTERS));
// The swizzle repeats every 1,024 bytes.
STATIC_ASSERT(STAGES >= 2 && STAGE_BYTES % 1024 == 0 && STAGES * STAGE_BYTES <= BARRIERS_START);
STATIC_ASSERT(A_BOXES * A_BOX_LINES <= TILE_M && B_START + B_BOXES * B_BOX_LINES * ROW_BYTES <= STAGE_BYTES);
// A group has no second piece if its epilogue overwrites the stages or waits for the whole cluster.
STATIC_ASSERT(CLUSTERS == PIECES || !(EPILOGUE_REUSES_STAGES || CLUSTER_K > 1));
#ifdef EPILOGUE_PITCH
STATIC_ASSERT(EPILOGUE_START + OUT_TILE_M * EPILOGUE_PITCH * (SHARED_EPILOGUE ? 2 : 4) <= BARRIERS_START);
#endif

INLINE Barrier barrier(u32 number) { return {shared_start() + BARRIERS_START + 8 * number}; }
INLINE Barrier epilogue_full() { return barrier(2 * STAGES); }
INLINE Barrier epilogue_empty() { return barrier(2 * STAGES + 1); }
template <typename Value> INLINE Value *epilogue_tile() { return (Value *)(shared_memory + EPILOGUE_START); }
INLINE void sync_consumers() { asm volatile("bar.sync 1, %0;" :: "n"(CONSUMER_THREADS) : "memory"); }

// A place in the pipeline.
struct Stage {
    u32 number = 0, parity = 0;

    __device__ u32 address() const { return shared_start() + number * STAGE_BYTES; }
    __device__ Barrier full() const { return barrier(number); }
    __device__ Barrier empty() const { return barrier(STAGES + number); }
    __device__ Stage next() const { return number == STAGES - 1 ? Stage{0, parity ^ 1} : Stage{number + 1, parity}; }
};

// Calls `visit` with each of the group's pieces of work, the parity of its number among them, and
// whether it is the last.
template <typename Visit> INLINE void for_each_piece(Visit visit) {
    u32 parity = 0;
    NO_UNROLL for (u32 piece = group_id() / CLUSTER; piece < PIECES; piece += CLUSTERS, parity ^= 1) {
        // `locate_tiles` counts through a matrix's tiles for each range of K in turn.
        const u32 tiles = CEILING(TILES_M, CLUSTER_M) * CEILING(TILES_N, CLUSTER_N);
        const u32 range = piece / tiles * CLUSTER_K + group_id() % CLUSTER / MULTICAST;
        Work work = locate_tiles(CLUSTER_K == 1 ? piece : range * tiles + piece % tiles, CLUSTER_M, CLUSTER_N);
        work.row += multicast_rank() % CLUSTER_M * TILE_M;
        work.column += multicast_rank() / CLUSTER_M * TILE_N;
        visit(work, parity, CLUSTERS == PIECES || piece + CLUSTERS >= PIECES);
        if (CLUSTERS == PIECES) break;
    }
}

INLINE void copy_tile(u32 tile, const TensorMap &map, const bool k_major, const u32 boxes, const u32 box_lines,
                      const bool multicast, u32 batch, u32 first_line, u32 k, Barrier full) {
    UNROLL for (u32 box = 0; box < boxes; box++) {
        const u32 line = first_line + box * box_lines;
        if (!multicast || box % MULTICAST == multicast_rank())
            tma_load(tile + box * box_lines * ROW_BYTES, map, k_major ? k : line, k_major ? line : k,
                     batch, full, multicast);
    }
}

INLINE void produce(const TensorMap &a, const TensorMap &b) {
    Stage stage;
    for_each_piece([&](Work work, u32, bool) {
        NO_UNROLL for (u32 step = work.first_step; step < work.end_step; step++, stage = stage.next()) {
            const u32 k = step * ROW_FACTORS, to = stage.address();
            stage.empty().await(stage.parity ^ 1);
            stage.full().arrive_expecting((A_BOXES * A_BOX_LINES + B_BOXES * B_BOX_LINES) * ROW_BYTES);
            copy_tile(to, a, A_K_MAJOR, A_BOXES, A_BOX_LINES, CLUSTER_N > 1, work.batch, work.row, k, stage.full());
            copy_tile(to + B_START, b, B_K_MAJOR, B_BOXES, B_BOX_LINES, CLUSTER_M > 1,
                      work.batch, work.column, k, stage.full());
        }
    });
    // A group's barriers must outlast its peers' arrivals at them.
    if (MULTICAST > 1)
        NO_UNROLL for (u32 i = 0; i < STAGES; i++, stage = stage.next()) stage.empty().await(stage.parity ^ 1);
}

// Tells every producer that loads into the stage that this warp is done with it.
INLINE void release(Stage stage) {
    if (thread_id() % 32 < MULTICAST) stage.empty().arrive_at(thread_id() % 32);
}

// A thread's sums, for each of its warpgroup's blocks.
typedef real Sums[M_BLOCKS][2 * PAIRS];

// Leaves a piece's sums in `sums`, and `stage` at the next piece's first step.
INLINE void consume(Sums sums, Work work, Stage &stage, u32 warp_row) {
#if SPLIT
    // The matrix unit truncates, so the products of the high parts are added up outside it.
    float highs[2 * PAIRS], lows[2 * PAIRS];
#elif IS_FP8
    // The matrix unit keeps 14 bits of a sum of these, so each step's is added up outside it.
    float of_step[2 * PAIRS];
#endif
    if (SPLIT || IS_FP8) UNROLL for (u32 i = 0; i < M_BLOCKS * 2 * PAIRS; i++) sums[i / (2 * PAIRS)][i % (2 * PAIRS)] = 0;
    Stage previous;
    NO_UNROLL for (u32 step = work.first_step; step < work.end_step; step++) {
        [[maybe_unused]] const bool continues = step != work.first_step;
        Fragment fragments[K_BLOCKS] = {};
        const auto start = [&](real *to, const u32 block, const u32 a_k_block, const u32 b_k_block, bool adds) {
            wgmma(to, fragments[a_k_block],
                  matrix_descriptor(A_K_MAJOR, stage.address() + (warp_row / 64 + block) * 64 * ROW_BYTES, a_k_block),
                  matrix_descriptor(B_K_MAJOR, stage.address() + B_START, b_k_block), adds);
        };
        stage.full().await(stage.parity);
        if (A_IN_REGISTERS)
            UNROLL for (u32 i = 0; i < K_BLOCKS; i++) fragments[i] = load_fragment(A_SIDE, stage.address(), warp_row, 0, i);
#if IS_FP8
        // While one consumer adds, another multiplies.
        UNROLL for (u32 block = 0; block < M_BLOCKS; block++) {
            fence_sums(of_step);
            wgmma_fence();
            UNROLL for (u32 i = 0; i < K_BLOCKS; i++) start(of_step, block, i, i, i > 0);
            wgmma_commit();
            wgmma_wait<0>();
            if (block == M_BLOCKS - 1) release(stage);
            fence_sums(of_step);
            UNROLL for (u32 i = 0; i < 2 * PAIRS; i++) sums[block][i] += of_step[i];
        }
#else
        wgmma_fence();
#if SPLIT
        UNROLL for (u32 i = 0; i < 2; i++) start(highs, 0, i, i, i > 0);
        wgmma_commit();
        UNROLL for (u32 i = 0; i < K_BLOCKS; i++) start(lows, 0, i, i ^ 2, continues || i > 0);
#else
        UNROLL for (u32 i = 0; i < K_BLOCKS; i++)
            UNROLL for (u32 block = 0; block < M_BLOCKS; block++) start(sums[block], block, i, i, continues || i > 0);
#endif
        wgmma_commit();
        wgmma_wait<WGMMA_IN_FLIGHT>();
        if (!WGMMA_IN_FLIGHT) release(stage);
        else if (continues) release(previous);
#endif
#if SPLIT
        fence_sums(highs);
        UNROLL for (u32 i = 0; i < 2 * PAIRS; i++) sums[0][i] += highs[i];
#endif
        previous = stage;
        stage = stage.next();
    }
    wgmma_wait<0>();
    if (WGMMA_IN_FLIGHT) release(previous);
#if SPLIT
    fence_sums(lows);
    UNROLL for (u32 i = 0; i < 2 * PAIRS; i++) sums[0][i] = fmaf(lows[i], LOW_WEIGHT, sums[0][i]);
#else
    UNROLL for (u32 block = 0; block < M_BLOCKS; block++) fence_sums(sums[block]);
#endif
}

// A consumer's epilogue.
INLINE void store_piece(result *out, Work work, u32 parity, bool is_last, u32 warp_row, Sums sums ORIGINALS_PARAMETERS) {
    if (EPILOGUE_REUSES_STAGES) sync_consumers();
#if CLUSTER_K > 1
    UNROLL for (u32 i = 0; i < M_BLOCKS; i++) write_partial_sums(epilogue_tile<real>(), warp_row + 64 * i, sums[i]);
    sync_cluster();
    reduce_partial_sums<CONSUMER_THREADS>(out, work, epilogue_tile<real>(), thread_id() - PRODUCER_THREADS);
    // A group's shared memory must outlast the others' reads of it.
    sync_cluster_relaxed();
#elif SHARED_EPILOGUE
    output *tile = epilogue_tile<output>();
    if (CLUSTERS < PIECES) epilogue_empty().await(parity ^ 1);
    UNROLL for (u32 i = 0; i < M_BLOCKS; i++) write_epilogue_tile(tile, warp_row + 64 * i, 0, sums[i]);
    // With nothing left to multiply, the consumers are quicker than the epilogue warps.
    if (!is_last) {
        epilogue_full().arrive();
    } else if (SWAPPED) {
        sync_consumers();
        store_epilogue_tile<OUT_TILE_M, CONSUMER_THREADS>(out, work, tile, 0, thread_id() - PRODUCER_THREADS);
    } else {
        __syncwarp();
        UNROLL for (u32 i = 0; i < M_BLOCKS; i++)
            store_epilogue_tile<WARP_M, 32>(out, work, tile, warp_row + 64 * i, thread_id() % 32);
    }
#else
    UNROLL for (u32 i = 0; i < M_BLOCKS; i++) store_fragments(out, work, warp_row + 64 * i, 0, sums[i] ORIGINALS);
#endif
}

// Where sums and A's fragments leave a consumer few of an even share of the registers, it takes the producer's.
#define HELD_REGISTERS ((SPLIT ? 3 : M_BLOCKS + IS_FP8) * TILE_N / 2 + (A_IN_REGISTERS ? 16 : 0))
#define REALLOCATES_REGISTERS (CONSUMERS > 1 && HELD_REGISTERS > 65536 / THREADS - (SPLIT || IS_FP8 || M_BLOCKS == 2 ? 64 : 40))
#define PRODUCER_REGISTERS (CONSUMERS == 3 || (SHARED_EPILOGUE && CLUSTERS < PIECES) ? 56 : 40)
#define CONSUMER_REGISTERS ((65536 / THREADS / 8 * 8 * (CONSUMERS + 1) - PRODUCER_REGISTERS) / CONSUMERS)

KERNEL_RESIDENT(THREADS, 1)
#if CLUSTER > 1
__cluster_dims__(CLUSTER, 1, 1)
#endif
multiply(const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap b_map,
         result *RESTRICT out ORIGINALS_PARAMETERS) {
    // Read from one lane, so that the compiler knows it to be the same in all.
    const u32 warp = __shfl_sync(~0u, thread_id() / 32, 0);
    if (warp == 0 && is_elected()) {
        asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" :: "l"(&a_map), "l"(&b_map));
    } else if (warp == 1 && is_elected()) {
        UNROLL for (u32 i = 0; i < STAGES; i++) Stage{i}.full().initialise(1);
        publish_barriers();
    } else if (warp == 2 && is_elected()) {
        UNROLL for (u32 i = 0; i < STAGES; i++) Stage{i}.empty().initialise(CONSUMER_THREADS / 32 * MULTICAST);
        epilogue_full().initialise(CONSUMER_THREADS);
        epilogue_empty().initialise(EPILOGUE_THREADS);
        publish_barriers();
    }
    if (MULTICAST > 1) sync_cluster_relaxed();
    else sync_group();
    wait_for_prior_grid();
    launch_dependent_grids();

    if (warp < PRODUCER_THREADS / 32) {
        if (REALLOCATES_REGISTERS) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(PRODUCER_REGISTERS));
        if (warp == 0 && is_elected()) produce(a_map, b_map);
        if (warp == 1) for_each_piece([&](Work work, u32, bool is_last) { if (is_last) prefetch_output(out, work); });
#if CLUSTER_K > 1
        // The two barriers of the consumers' epilogue count every thread.
        __syncwarp();
        sync_cluster_relaxed();
        sync_cluster_relaxed();
#elif SHARED_EPILOGUE
        if (warp > 0) for_each_piece([&](Work work, u32 parity, bool is_last) {
            if (is_last) return;
            epilogue_full().await(parity);
            store_epilogue_tile<OUT_TILE_M, EPILOGUE_THREADS, false>(out, work, epilogue_tile<output>(), 0, thread_id() - 32);
            epilogue_empty().arrive();
        });
#endif
    } else {
        if (REALLOCATES_REGISTERS) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(CONSUMER_REGISTERS));
        const u32 warp_row = (warp / 4 - 1) * M_BLOCKS * 64 + warp % 4 * WARP_M;
        Stage stage;
        for_each_piece([&](Work work, u32 parity, bool is_last) {
            Sums sums;
            consume(sums, work, stage, warp_row);
            store_piece(out, work, parity, is_last, warp_row, sums ORIGINALS);
        });
    }
}
