// The epilogue, from sums to the output: alpha, beta, rounding and the matrix's edges.
//
// A kernel writes C, or else the partial sums of split-K, from which `reduce_split_k` writes C.
//
// Constants:
//   ALPHA, BETA     as in BLAS
//   HAS_BETA        whether BETA is other than 0; if not, C is never read
//   SWAPPED         whether the kernel's A and B are the case's B and A, so that its rows are C's columns
//   PARTIAL_SUMS    whether the kernel writes partial sums
//   STORE_RUN       neighbouring sums of a row that are stored together
//   REDUCE_THREADS  threads in a group of `reduce_split_k`

STATIC_ASSERT(IS_POWER_OF_TWO(STORE_RUN) && STORE_RUN <= VECTOR_LENGTH);
STATIC_ASSERT(K_SPLITS > 1 || !PARTIAL_SUMS);

#if PARTIAL_SUMS
typedef real result;
#define RESULT_BYTES (16 / VECTOR_LENGTH)
#else
typedef output result;
#define RESULT_BYTES OUTPUT_BYTES
#endif

// STORE_RUN neighbouring results of a row, as one store.
#if STORE_RUN * RESULT_BYTES == 16
typedef uint4 result_run;
#elif STORE_RUN == 4 && RESULT_BYTES == 2
// As a uint2, Intel's older compilers assemble it in memory.
typedef ushort4 result_run;
#elif STORE_RUN * RESULT_BYTES == 8
typedef uint2 result_run;
#elif STORE_RUN * RESULT_BYTES == 4
typedef u32 result_run;
#else
typedef u16 result_run;
#endif

INLINE output finish(real sum, output old) {
    return narrow(HAS_BETA ? multiply_add(BETA, widen_output(old), ALPHA * sum) : ALPHA * sum);
}

INLINE result to_result(real sum, result old) {
#if PARTIAL_SUMS
    return sum;
#else
    return finish(sum, old);
#endif
}

#define READS_RESULT (HAS_BETA && !PARTIAL_SUMS)

// The matrix that a piece of work writes.
INLINE GLOBAL result *results_of(GLOBAL result *out, Work work) {
    return out + ((index_t)work.k_split * BATCH + work.batch) * M * N;
}

INLINE void store_sum(GLOBAL result *matrix, index_t row, index_t column, real sum) {
    if (row >= M || column >= N) return;
    GLOBAL result *to = matrix + (SWAPPED ? column * M + row : row * N + column);
    *to = to_result(sum, READS_RESULT ? *to : 0);
}

// Stores STORE_RUN sums of one row, from a column that is a multiple of that.
INLINE void store_sums(GLOBAL result *matrix, index_t row, index_t column, const real *sums) {
#if SWAPPED || N % STORE_RUN != 0
    UNROLL for (u32 i = 0; i < STORE_RUN; i++) store_sum(matrix, row, column + i, sums[i]);
#else
    if (row >= M || column >= N) return;
    GLOBAL result_run *to = (GLOBAL result_run *)(matrix + (row * N + column));
    union {
        result_run whole;
        result at[STORE_RUN];
    } run;
    if (READS_RESULT) run.whole = *to;
    UNROLL for (u32 i = 0; i < STORE_RUN; i++)
        run.at[i] = to_result(sums[i], READS_RESULT ? run.at[i] : 0);
    *to = run.whole;
#endif
}

#if PARTIAL_SUMS
// A thread for each output, adding in a fixed order so that every run gives the same bits.
// The partial sums are not RESTRICT, which would let their loads move ahead of the wait.
KERNEL(REDUCE_THREADS) reduce_split_k(GLOBAL const real *partial_sums, GLOBAL output *c) {
    launch_dependent_grids();
    const index_t outputs = (index_t)BATCH * M * N;
    index_t at = (index_t)group_id() * REDUCE_THREADS + thread_id();
    if (at >= outputs) return;
    wait_for_prior_grid();
    real sum = 0;
    _Pragma("unroll 16") for (u32 k_split = 0; k_split < K_SPLITS; k_split++)
        sum += partial_sums[k_split * outputs + at];
    c[at] = finish(sum, HAS_BETA ? c[at] : 0);
}
#endif
