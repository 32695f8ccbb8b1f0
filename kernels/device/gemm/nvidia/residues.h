// Residues modulo numbers up to 256, and the epilogue that stores those of a product's sums. Matrix
// `i` of the batch has modulus `i % MODULI`.
//
// A row is stored in runs of 32 residues, in the order in which four threads hold them: `column_in_run`
// gives it. Only residues.cu reads them.
//
// Constants:
//   MODULI           how many there are
//   MODULUS_LIST     each is over 128
//   RECIPROCAL_LIST  2^38 over each, rounded

// Beyond that, the sums overflow.
STATIC_ASSERT(IS_I8 && K <= 1 << 17 && K_SPLITS == 1 && !SWAPPED && !HAS_BETA);

#define RUN_COLUMNS 32
#define THREAD_RESIDUES 8
#define RESIDUE_PITCH (CEILING(N, RUN_COLUMNS) * RUN_COLUMNS)

STATIC_ASSERT(WARP_N % RUN_COLUMNS == 0);

__constant__ const int moduli[] = MODULUS_LIST, reciprocals[] = RECIPROCAL_LIST;

INLINE u32 column_in_run(u32 thread, u32 i) { return i / 2 * 8 + thread % 4 * 2 + i % 2; }

// The residues nearest to zero of four values, as the bytes of a word.
INLINE u32 four_residues(const u32 *values, u32 modulus) {
    u32 residues[4];
    UNROLL for (u32 i = 0; i < 4; i++) {
        const u32 quotient = (u32)(((long long)(int)values[i] * reciprocals[modulus] + (1ll << 37)) >> 38);
        residues[i] = values[i] - quotient * moduli[modulus];
    }
    return __byte_perm(__byte_perm(residues[0], residues[1], 0x40), __byte_perm(residues[2], residues[3], 0x40), 0x5410);
}

INLINE void store_fragments(result *out, Work work, u32 warp_row, u32 warp_column, const real *sums) {
    u8 *matrix = (u8 *)out + (u64)work.batch * M * RESIDUE_PITCH;
    UNROLL for (u32 eight_rows = 0; eight_rows < WARP_M / 8; eight_rows++)
        UNROLL for (u32 run = 0; run < WARP_N / RUN_COLUMNS; run++) {
            const u32 first_pair = (eight_rows / 2 * FRAGMENTS_N + 4 * run) * 2 + eight_rows % 2;
            u32 own[THREAD_RESIDUES];
            UNROLL for (u32 i = 0; i < THREAD_RESIDUES; i++) own[i] = sums[2 * (first_pair + i / 2 * 2) + i % 2];
            const index_t row = work.row + warp_row + row_of(first_pair), column = work.column + warp_column + run * RUN_COLUMNS;
            if (row < M && column < N)
                ((uint2 *)(matrix + ((u64)row * RESIDUE_PITCH + column)))[thread_id() % 4] =
                    make_uint2(four_residues(own, work.batch % MODULI), four_residues(own + 4, work.batch % MODULI));
        }
}
