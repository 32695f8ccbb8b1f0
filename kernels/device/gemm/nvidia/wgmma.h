// Hopper's asynchronous matrix instruction, `wgmma`: a warpgroup multiplies 64 lines of A by WARP_N of
// B, one k-block deep.
//
// Constants:
//   WARP_N                a multiple of 8 up to 256, and of 16 for i8, as a plain literal
//   SUM_NAMES, SUMS(s)    a thread's sums as operands of inline assembly, where they follow seven others
//   A_K_MAJOR, B_K_MAJOR  0 or 1, as plain literals

STATIC_ASSERT(SM == 90 && !IS_F64 && WARP_M == 16 && WARP_N % 8 == 0 && WARP_N <= 256);
// tf32 has no way in for a B that is not K-major.
STATIC_ASSERT(FACTOR_BYTES == 2 || B_K_MAJOR);

#define QUOTED(text) #text
#define QUOTE(text) QUOTED(text)

// tf32 is read from shared memory only if it is K-major. Otherwise A comes through registers.
#define A_IN_REGISTERS (FACTOR_BYTES == 4 && !A_K_MAJOR)

#if A_IN_REGISTERS
#define WGMMA_A "{%0, %1, %2, %3}"
#else
#define WGMMA_A "%4"
#endif

// The options are the signs of float factors, and whether 16-bit ones are transposed.
#if IS_I8
#define WGMMA_TYPES "k32.s32.s8.s8"
#define WGMMA_OPTIONS ""
#elif IS_FP8
#define WGMMA_TYPES "k32.f32.e4m3.e4m3"
#define WGMMA_OPTIONS ", 1, 1"
#elif FACTOR_BYTES == 4
#define WGMMA_TYPES "k8.f32.tf32.tf32"
#define WGMMA_OPTIONS ", 1, 1"
#else
#if IS_BF16
#define WGMMA_TYPES "k16.f32.bf16.bf16"
#else
#define WGMMA_TYPES "k16.f32.f16.f16"
#endif
#define WGMMA_OPTIONS ", 1, 1, 1 - " QUOTE(A_K_MAJOR) ", 1 - " QUOTE(B_K_MAJOR)
#endif

// Tells the instruction where a k-block lies, of the lines from the one at `address`.
INLINE u64 matrix_descriptor(const bool k_major, u32 address, const u32 k_block) {
    const u32 box_bytes = ROW_FACTORS * ROW_BYTES, eight_rows = 8 * ROW_BYTES, swizzle_128_bytes = 1 << 30;
    const u32 start = address % (1 << 18) / 16 + offset_in_tile(k_major, 0, k_block * K_BLOCK_DEPTH) / 16;
    return (u64)(swizzle_128_bytes | eight_rows / 16) << 32 | (start + (box_bytes / 16 << 16));
}

// Starts a product, which is added to the sums if `adds`, and otherwise replaces them.
INLINE void wgmma(real *sums, Fragment a_fragment, u64 a, u64 b, u32 adds) {
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %6, 0;"
                 "wgmma.mma_async.sync.aligned.m64n" QUOTE(WARP_N) WGMMA_TYPES " {" SUM_NAMES "}, "
                 WGMMA_A ", %5, adds" WGMMA_OPTIONS "; }"
                 : "+r"(a_fragment.at[0]), "+r"(a_fragment.at[1]), "+r"(a_fragment.at[2]), "+r"(a_fragment.at[3]),
                   "+l"(a), "+l"(b), "+r"(adds), SUMS(sums));
}

INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the last `pending` commit groups.
template <int pending> INLINE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(pending) : "memory");
}

// Keeps the compiler from reading the sums before the wait that precedes this.
INLINE void fence_sums(real *sums) { asm volatile("" : SUMS(sums) :: "memory"); }
