// Splits both operands into f16 parts, as parts.h describes, and puts their products together again.
//
// With split-K, a line has a scale for each range. A sum that cannot be trusted is computed again in f32.
// The parts keep their operand's order. Along K, a step's 32 high parts are followed by its low parts.
//
// Constants:
//   PREPARE_THREADS                 threads in a group
//   A_SPLIT_GROUPS, B_SPLIT_GROUPS  the groups that take each operand
//   A_ROW_THREADS, B_ROW_THREADS    threads that read one stored row together
//   A_ROWS, B_ROWS                  the stored rows of one matrix of parts
//   A_STRIDE, B_STRIDE              parts from one of those rows to the next

STATIC_ASSERT(TILE_K == 32 && A_STRIDE % VECTOR_LENGTH == 0 && B_STRIDE % VECTOR_LENGTH == 0);
STATIC_ASSERT(PREPARE_THREADS % A_ROW_THREADS == 0 && PREPARE_THREADS % B_ROW_THREADS == 0);
// Shared memory has the extremes of as many lines as the group has threads.
STATIC_ASSERT(A_K_MAJOR || A_ROW_THREADS * VECTOR_LENGTH <= PREPARE_THREADS);
STATIC_ASSERT(B_K_MAJOR || B_ROW_THREADS * VECTOR_LENGTH <= PREPARE_THREADS);

// What the multiplying kernel takes after its factors and its output.
#define ORIGINALS_PARAMETERS , const float *RESTRICT a, const float *RESTRICT b, const float *RESTRICT scales
#define ORIGINALS , a, b, scales

// The scales of A's lines, which those of B's follow.
#define FIRST_SCALE(batch, k_split) (((index_t)(batch) * K_SPLITS + (k_split)) * (M + N))

struct Original {
    bool k_major;
    index_t lines, rows, stride, first_scale;
    u32 row_threads;
};

// Four neighbours in memory, with zeros for what lies outside the matrix.
INLINE Reals load_run(const Original operand, const float *matrix, index_t line, index_t k) {
    const index_t length = operand.k_major ? K : operand.lines, along = operand.k_major ? k : line;
    const float *from = matrix + ((operand.k_major ? line : k) * length + along);
    const bool inside = line < operand.lines && k < K;
    Reals run = {};
    if (length % VECTOR_LENGTH == 0) {
        if (inside) run.whole = *(const float4 *)from;
    } else {
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++)
            if (inside && along + i < length) run.at[i] = from[i];
    }
    return run;
}

// A group takes a few lines over one range of K. It guesses their scales from its first round of
// loads, so that it reads them once, and starts again only if a later value is too large.
INLINE void split_operand(const Original operand, const float *matrix, u16 *parts, float *scales, u32 group) {
    // Magnitudes, as bits. The smallest is kept less one, which makes a zero the largest of all.
    SHARED u32 largest[PREPARE_THREADS], smallest[PREPARE_THREADS];
    const u32 in_flight = 8, own_lines = operand.k_major ? 1 : VECTOR_LENGTH;
    const u32 along = thread_id() % operand.row_threads * VECTOR_LENGTH, across = thread_id() / operand.row_threads;
    const u32 width = operand.row_threads * VECTOR_LENGTH, height = PREPARE_THREADS / operand.row_threads;
    const u32 group_lines = operand.k_major ? height : width, load_depth = operand.k_major ? width : height;
    const u32 own_line = operand.k_major ? across : along, groups = CEILING(operand.lines, group_lines);
    const u32 k_split = group / groups % K_SPLITS, batch = group / groups / K_SPLITS;
    const index_t line = (index_t)(group % groups) * group_lines + own_line;
    const index_t first_k = (index_t)k_split * K_SPLIT_STEPS * TILE_K + (operand.k_major ? along : across);
    const index_t end_k = LESSER((index_t)(k_split + 1) * K_SPLIT_STEPS, (index_t)STEPS) * TILE_K;
    const u32 rounds = CEILING((index_t)K_SPLIT_STEPS * TILE_K, load_depth * in_flight);
    const index_t k_stride = operand.k_major ? 1 : operand.stride;
    matrix += batch * operand.lines * K;
    parts += batch * operand.rows * operand.stride + line * (operand.k_major ? operand.stride : 1);

    Reals runs[in_flight];
    u32 most[VECTOR_LENGTH] = {}, least[VECTOR_LENGTH] = {~0u, ~0u, ~0u, ~0u};
    const auto k_of = [&](u32 number, u32 i) { return first_k + (index_t)(number * in_flight + i) * load_depth; };
    const auto load_round = [&](u32 number) {
        UNROLL for (u32 i = 0; i < in_flight; i++)
            runs[i] = load_run(operand, matrix, line, k_of(number, i) < end_k ? k_of(number, i) : K);
        UNROLL for (u32 i = 0; i < in_flight * VECTOR_LENGTH; i++) {
            u32 magnitude = magnitude_of(runs[i / VECTOR_LENGTH].at[i % VECTOR_LENGTH]);
            most[i % own_lines] = max(most[i % own_lines], magnitude);
            least[i % own_lines] = min(least[i % own_lines], magnitude - 1);
        }
    };
    const auto reduce_extremes = [&] {
        sync_group();
        UNROLL for (u32 i = 0; i < own_lines; i++) {
            atomicMax(largest + own_line + i, most[i]);
            atomicMin(smallest + own_line + i, least[i]);
        }
        sync_group();
    };
    const auto store_round = [&](u32 number, const float *scale) {
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            const index_t k = k_of(number, i);
            if (k >= end_k || line >= operand.lines) break;
            Parts run[VECTOR_LENGTH];
            UNROLL for (u32 j = 0; j < VECTOR_LENGTH; j++) run[j] = split_value(runs[i].at[j], scale[j % own_lines]);
            u16 *to = parts + (k + k / TILE_K * TILE_K) * k_stride;
            *(ushort4 *)to = {run[0].high, run[1].high, run[2].high, run[3].high};
            *(ushort4 *)(to + TILE_K * k_stride) = {run[0].low, run[1].low, run[2].low, run[3].low};
        }
    };

    largest[thread_id()] = 0;
    smallest[thread_id()] = ~0u;
    load_round(0);
    reduce_extremes();
    float scale[VECTOR_LENGTH];
    NO_UNROLL for (bool guessed = true;; guessed = false) {
        UNROLL for (u32 i = 0; i < own_lines; i++) scale[i] = scale_for(largest[own_line + i]);
        NO_UNROLL for (u32 number = 0; number < rounds; number++) {
            if (number > 0 || !guessed) load_round(number);
            store_round(number, scale);
        }
        if (rounds == 1 || !guessed) break;
        reduce_extremes();
        bool outgrown = false;
        UNROLL for (u32 i = 0; i < own_lines; i++) outgrown |= outgrows(largest[own_line + i], scale[i]);
        if (!__syncthreads_or(outgrown)) break;
    }
    UNROLL for (u32 i = 0; i < own_lines; i++)
        if ((operand.k_major ? along : across) == 0 && line + i < operand.lines)
            scales[FIRST_SCALE(batch, k_split) + operand.first_scale + line + i] =
                marked_scale(scale[i], largest[own_line + i], smallest[own_line + i] + 1);
}

// The groups of an operand that is not K-major take longer, and so go first.
KERNEL_RESIDENT(PREPARE_THREADS, 2)
split(const float *RESTRICT a, const float *RESTRICT b, u16 *RESTRICT a_parts, u16 *RESTRICT b_parts,
      float *RESTRICT scales) {
    wait_for_prior_grid();
    launch_dependent_grids();
    const u32 group = (group_id() + (A_K_MAJOR ? A_SPLIT_GROUPS : 0)) % (A_SPLIT_GROUPS + B_SPLIT_GROUPS);
    if (group < A_SPLIT_GROUPS)
        split_operand({A_K_MAJOR, M, A_ROWS, A_STRIDE, 0, A_ROW_THREADS}, a, a_parts, scales, group);
    else
        split_operand({B_K_MAJOR, N, B_ROWS, B_STRIDE, M, B_ROW_THREADS}, b, b_parts, scales, group - A_SPLIT_GROUPS);
}

// One sum, by all the threads of a warp.
INLINE float plain_sum(const float *a, const float *b, Work work, index_t row, index_t column) {
    a += work.batch * M * K;
    b += work.batch * N * K;
    float sum = 0;
    const index_t end = LESSER(work.end_step * TILE_K, K);
    _Pragma("unroll 8") for (index_t k = work.first_step * TILE_K + thread_id() % 32; k < end; k += 32)
        sum = fmaf(a[A_OFFSET(row, k)], b[B_OFFSET(column, k)], sum);
    return warp_sum(sum);
}
