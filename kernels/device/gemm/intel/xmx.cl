// The product on Intel's matrix units. A group owns a tile, and a sub-group some blocks of it.
//
// Both operands are double-buffered in shared memory, as words of neighbours along K, with K outermost:
// the next step is fetched into registers while this one is multiplied.
//
// Constants:
//   BLOCKS_M, BLOCKS_N  a sub-group's blocks, down and across

STATIC_ASSERT(TILE_M % (BLOCKS_M * BLOCK_ROWS) == 0 && TILE_N % (BLOCKS_N * SUB_GROUP) == 0);
STATIC_ASSERT(TILE_K % (WORD_ELEMENTS * BLOCK_WORDS) == 0);

#define SUB_GROUPS_M (TILE_M / (BLOCKS_M * BLOCK_ROWS))
#define THREADS (SUB_GROUPS_M * TILE_N / BLOCKS_N)
#define BLOCKS (BLOCKS_M * BLOCKS_N)
#define STEP_WORDS (TILE_K / WORD_ELEMENTS)

// A thread fetches patches of four words: along K if the operand is K-major, and otherwise across it.
#define PATCH_WORDS 4
#define PATCHES(tile) ((tile) * STEP_WORDS / PATCH_WORDS)
#define HELD(tile) CEILING(PATCHES(tile), THREADS)
// The padding spreads a transposing write over the banks.
#define PITCH(tile) ((tile) + PATCH_WORDS)

// Keeps a loop rolled. Intel's compiler may ignore NO_UNROLL, and then runs out of registers.
#define OPAQUE_ONE get_work_dim()

typedef struct {
    bool k_major;
    index_t lines;
    u32 tile;
} Operand;

typedef struct {
    u32 line, word;
    bool exists;
} Place;

// Where in a step's tile a thread's patch `i` starts.
INLINE Place place_of(const Operand operand, u32 i) {
    const u32 patch = i * THREADS + thread_id(), row_patches = (operand.k_major ? STEP_WORDS : operand.tile) / PATCH_WORDS;
    const u32 along = patch % row_patches * PATCH_WORDS, across = patch / row_patches;
    Place place;
    place.line = operand.k_major ? across : along;
    place.word = operand.k_major ? along : across;
    place.exists = PATCHES(operand.tile) % THREADS == 0 || patch < PATCHES(operand.tile);
    return place;
}

// Four neighbours in memory, with zeros for what lies outside the matrix.
INLINE element_vector load_run(const Operand operand, GLOBAL const element *matrix, index_t line, index_t k) {
    const index_t length = operand.k_major ? K : operand.lines, along = operand.k_major ? k : line;
    const index_t first = (operand.k_major ? line : k) * length + along;
    const bool inside = line < operand.lines && k < K;
    if (length % VECTOR_LENGTH == 0) return inside ? *(GLOBAL const element_vector *)(matrix + first) : (element_vector)0;
#define NEIGHBOUR(i) (element)(inside && along + (i) < length ? matrix[first + (i)] : 0)
    return (element_vector)(NEIGHBOUR(0), NEIGHBOUR(1), NEIGHBOUR(2), NEIGHBOUR(3));
}

INLINE void fetch(uint4 *held, const Operand operand, GLOBAL const element *matrix, index_t first_line, index_t step) {
    UNROLL for (u32 i = 0; i < HELD(operand.tile); i++) {
        const Place place = place_of(operand, i);
        if (!place.exists) continue;
        const index_t line = first_line + place.line, k = step * TILE_K + WORD_ELEMENTS * place.word;
#define RUN(number) load_run(operand, matrix, line, k + (number) * (operand.k_major ? VECTOR_LENGTH : 1))
#if ELEMENT_BYTES == 1
        const uchar16 runs = (uchar16)(RUN(0), RUN(1), RUN(2), RUN(3));
        held[i] = as_uint4(operand.k_major ? runs : runs.s048c159d26ae37bf);
#else
        const ushort4 first = RUN(0), second = RUN(1);
        held[i] = operand.k_major ? (uint4)(as_uint2(first), as_uint2(second))
                                  : convert_uint4(first) | convert_uint4(second) << 16;
#endif
    }
}

INLINE void store_shared(LOCAL u32 *tile, const Operand operand, const uint4 *held) {
    const u32 pitch = PITCH(operand.tile);
    UNROLL for (u32 i = 0; i < HELD(operand.tile); i++) {
        const Place place = place_of(operand, i);
        if (!place.exists) continue;
        LOCAL u32 *to = tile + place.word * pitch + place.line;
        if (operand.k_major) {
            UNROLL for (u32 word = 0; word < PATCH_WORDS; word++) to[word * pitch] = held[i][word];
        } else {
            *(LOCAL uint4 *)to = held[i];
        }
    }
}

INLINE BlockOfA load_block_of_a(LOCAL const u32 *corner, u32 lane) {
    LOCAL const uint4 *rows = (LOCAL const uint4 *)(corner + lane * BLOCK_WORDS / SUB_GROUP * PITCH(TILE_M));
    const uint8 words = (uint8)(rows[0], rows[1]);
#if SUB_GROUP == 8
    return as_int8(words);
#else
    return as_short8(convert_ushort8(words >> lane % 2 * 16));
#endif
}

INLINE int8 load_block_of_b(LOCAL const u32 *corner, u32 lane) {
#define WORD(number) corner[(number) * PITCH(TILE_N) + lane]
    return as_int8((uint8)(WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7)));
}

SUB_GROUP_KERNEL(THREADS)
xmx(GLOBAL const element *RESTRICT a, GLOBAL const element *RESTRICT b, GLOBAL result *RESTRICT out) {
    SHARED u32 a_tiles[2][STEP_WORDS * PITCH(TILE_M)] ALIGNED(16);
    SHARED u32 b_tiles[2][STEP_WORDS * PITCH(TILE_N)] ALIGNED(16);
    const Operand a_operand = {A_K_MAJOR, M, TILE_M}, b_operand = {B_K_MAJOR, N, TILE_N};
    const Work work = locate(group_id());
    a += work.batch * M * K;
    b += work.batch * N * K;
    const u32 lane = get_sub_group_local_id();
    const u32 row = get_sub_group_id() % SUB_GROUPS_M * BLOCKS_M * BLOCK_ROWS;
    const u32 column = get_sub_group_id() / SUB_GROUPS_M * BLOCKS_N * SUB_GROUP;

    uint4 a_held[HELD(TILE_M)], b_held[HELD(TILE_N)];
    fetch(a_held, a_operand, a, work.row, work.first_step);
    fetch(b_held, b_operand, b, work.column, work.first_step);
    BlockOfSums sums[BLOCKS];
    UNROLL for (u32 i = 0; i < BLOCKS; i++) sums[i] = 0;
    for (index_t step = work.first_step; step < work.end_step; step += OPAQUE_ONE) {
        LOCAL u32 *a_tile = a_tiles[step % 2], *b_tile = b_tiles[step % 2];
        store_shared(a_tile, a_operand, a_held);
        store_shared(b_tile, b_operand, b_held);
        sync_group();
        if (step + 1 < work.end_step) {
            fetch(a_held, a_operand, a, work.row, step + 1);
            fetch(b_held, b_operand, b, work.column, step + 1);
        }
        UNROLL for (u32 word = 0; word < STEP_WORDS; word += BLOCK_WORDS) {
            int8 b_blocks[BLOCKS_N];
            UNROLL for (u32 j = 0; j < BLOCKS_N; j++)
                b_blocks[j] = load_block_of_b(b_tile + word * PITCH(TILE_N) + column + j * SUB_GROUP, lane);
            UNROLL for (u32 i = 0; i < BLOCKS_M; i++) {
                const BlockOfA a_block = load_block_of_a(a_tile + word * PITCH(TILE_M) + row + i * BLOCK_ROWS, lane);
                UNROLL for (u32 j = 0; j < BLOCKS_N; j++)
                    sums[i * BLOCKS_N + j] = dpas(a_block, b_blocks[j], sums[i * BLOCKS_N + j]);
            }
        }
    }

    // Sums move up to be stored, since an index would put them in memory.
    for (u32 block = 0; block < BLOCKS; block += OPAQUE_ONE) {
        const index_t top = work.row + row + block / BLOCKS_N * BLOCK_ROWS;
        const index_t own_column = work.column + column + block % BLOCKS_N * SUB_GROUP + lane;
        UNROLL for (u32 i = 0; i < BLOCK_ROWS; i++, sums[0] = sums[0].s12345670)
            store_sum(results_of(out, work), top + i, own_column, sums[0].s0);
        UNROLL for (u32 i = 1; i < BLOCKS; i++) sums[i - 1] = sums[i];
    }
}
