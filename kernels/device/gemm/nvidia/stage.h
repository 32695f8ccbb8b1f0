// One stage of the pipeline: a step's factors in shared memory, and the way from there to registers.
//
// A stage holds A's tile and then B's, in rows. A K-major tile has a row for each line. Any other is cut
// into square boxes, with a row for each k. A row's 16-byte chunks are swizzled, so that the rows which
// one instruction reads lie in different banks.
//
// Constants:
//   ROW_BYTES   bytes in a row
//   USES_WGMMA  whether TMA writes the stage and `wgmma` reads it

// The swizzle spans eight chunks.
STATIC_ASSERT(ROW_BYTES == 8 * 16);

// Nothing transposes bytes on their way to the matrix units.
STATIC_ASSERT(FACTOR_BYTES > 1 || (A_K_MAJOR && B_K_MAJOR));

#define ROW_FACTORS (ROW_BYTES / FACTOR_BYTES)
#define CHUNK_FACTORS (16 / FACTOR_BYTES)
#define B_START (TILE_M * ROW_BYTES)

// A k-block is the depth of one matrix instruction, a quarter of a step's.
#define K_BLOCKS 4
#define K_BLOCK_DEPTH (ROW_FACTORS / K_BLOCKS)

extern __shared__ ALIGNED(1024) u8 shared_memory[];

INLINE u32 shared_start() { return (u32)__cvta_generic_to_shared(shared_memory); }

// TMA has only the first swizzle. Reads of single factors need the second.
INLINE u32 offset_in_tile(const bool k_major, u32 line, u32 k) {
    const bool tma_swizzle = USES_WGMMA || FACTOR_BYTES <= 2 || (FACTOR_BYTES == 4 && k_major);
    u32 row = k_major ? line : line / ROW_FACTORS * ROW_FACTORS + k;
    u32 byte = (k_major ? k : line % ROW_FACTORS) * FACTOR_BYTES;
    return row * ROW_BYTES + (byte ^ (tma_swizzle ? row % 8 : row % 4 * 2) * 16);
}

// The offset of the sum of two positions that have no bits in common, from their own offsets. With
// `fixed` a constant, most of it becomes a part of the instruction.
INLINE u32 combine_offsets(u32 own, const u32 fixed) {
    return (own ^ fixed % ROW_BYTES) + fixed / ROW_BYTES * ROW_BYTES;
}

INLINE word load_word(u32 address) {
    word value;
#if IS_F64
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(address) : "memory");
#else
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
#endif
    return value;
}

enum Side { A_SIDE, B_SIDE };

// Loads one k-block of the 16 lines from `warp_line + line`.
INLINE Fragment load_fragment(const Side side, u32 tile, u32 warp_line, const u32 line, const u32 k_block) {
    const bool k_major = side == A_SIDE ? A_K_MAJOR : B_K_MAJOR;
    const u32 k = k_block * K_BLOCK_DEPTH, lane = thread_id() % 32;
    const auto line_of = [=](u32 word) { return (side == A_SIDE || IS_F64 ? word % 2 : word / 2) * 8; };
    const auto k_of = [=](u32 word) { return IS_F64 ? 0 : (side == A_SIDE ? word / 2 : word % 2) * CHUNK_FACTORS; };
    Fragment fragment;
#if !IS_F64
    if (k_major || FACTOR_BYTES == 2) {
        // Each eight lanes name the rows of one word's matrix.
        u32 own = offset_in_tile(k_major, warp_line + line_of(lane / 8) + (k_major ? lane % 8 : 0),
                                 k_of(lane / 8) + (k_major ? 0 : lane % 8));
        u32 from = tile + combine_offsets(own, offset_in_tile(k_major, line, k));
#define LOAD_MATRICES(order)                                                                  \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];"  \
                 : "=r"(fragment.at[0]), "=r"(fragment.at[1]), "=r"(fragment.at[2]), "=r"(fragment.at[3]) \
                 : "r"(from) : "memory")
        if (k_major) LOAD_MATRICES("");
        else LOAD_MATRICES(".trans");
        return fragment;
    }
#endif
    u32 own = offset_in_tile(k_major, warp_line + lane / 4, lane % 4);
    UNROLL for (u32 i = 0; i < FRAGMENT_WORDS; i++)
        fragment.at[i] = load_word(tile + combine_offsets(own, offset_in_tile(k_major, line + line_of(i), k + k_of(i))));
    return fragment;
}
