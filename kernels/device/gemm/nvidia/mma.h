// A warp's matrix instruction, `mma.sync`: 16 lines of A times 8 of B, 32 bytes deep.
//
// Constants:
//   SM            the compute capability times ten
//   FACTOR_BYTES  the size of what the instruction multiplies

STATIC_ASSERT(SM >= (IS_FP8 ? 89 : 80));
#if IS_FP8 && !USES_WGMMA && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1204
#error this kernel needs NVRTC 12.4 or later
#endif
STATIC_ASSERT(FACTOR_BYTES == (SPLIT ? 2 : ELEMENT_BYTES));

#if IS_F64
typedef double word;
#define FRAGMENT_WORDS 2
#else
typedef u32 word;
#define FRAGMENT_WORDS 4
#endif

// A 32-bit sum as an operand of inline assembly, after its "=" or "+".
#if IS_I8
#define SUM(sum) "r"(sum)
#else
#define SUM(sum) "f"(sum)
#endif

// A thread's share of 16 lines. The first eight lines have A's even words, and the first half of B's.
struct Fragment {
    word at[FRAGMENT_WORDS];
};

// Adds the product of `a` and the first or second half of `b` to a thread's four sums.
INLINE void mma_sync(real *sums, const Fragment &a, const Fragment &b, const u32 half) {
#if IS_F64 && SM >= 90
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(a.at[0]), "d"(a.at[1]), "d"(b.at[half]));
#elif IS_F64
    UNROLL for (u32 i = 0; i < 2; i++)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1]) : "d"(a.at[i]), "d"(b.at[half]));
#else
#if IS_I8
#define MMA "m16n8k32.row.col.s32.s8.s8.s32"
#elif IS_FP8
#define MMA "m16n8k32.row.col.f32.e4m3.e4m3.f32"
#elif FACTOR_BYTES == 4
#define MMA "m16n8k8.row.col.f32.tf32.tf32.f32"
#elif IS_BF16
#define MMA "m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define MMA "m16n8k16.row.col.f32.f16.f16.f32"
#endif
    asm volatile("mma.sync.aligned." MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+" SUM(sums[0]), "+" SUM(sums[1]), "+" SUM(sums[2]), "+" SUM(sums[3])
                 : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]),
                   "r"(b.at[2 * half]), "r"(b.at[2 * half + 1]));
#endif
}
