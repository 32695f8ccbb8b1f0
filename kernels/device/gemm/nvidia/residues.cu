// f64 from i8 products, by residues and the Chinese remainder theorem (Ozaki's second scheme).
//
// `measure_lines` scales each line so that no sum can pass half of P, the product of the moduli.
// `take_residues` rounds the factors to whole numbers, and stores their residues for `multiply`, whose
// batch has a matrix for each modulus. `recombine` makes the sums from their residues. Nearly all of the
// arithmetic is on integers, since a GeForce has little in f64.
//
// Constants:
//   CASE_K, CASE_ALPHA, CASE_BETA   those of the f64 product; K, padded with zeros, is `multiply`'s
//   CASE_A_K_MAJOR, CASE_B_K_MAJOR  the same
//   RESIDUE_THREADS                 threads in a group
//   A_GROUP_LINES, B_GROUP_LINES    the lines that a group of `measure_lines` takes
//   PATCH_LINES, PATCH_DEPTH        what a group of `take_residues` takes
//   NORM_SQUARED                    the most that a scaled line's squares add up to: just under P / 2
//   BIAS                            a power of two above its root, which makes a factor positive
//   BYTE_WEIGHT_LIST                for each modulus, the residues of 256^0 to 256^7 in two words, and that of -BIAS
//   LIMB_LIST, LIMBS, LIMB_BITS     for each, the fraction of P that has residue 1 there and 0 elsewhere
//   P_HIGH, P_LOW                   P, as the sum of two f64
//   TRUSTED_SIZE                    a scaled sum or norm of terms from which rounding the factors costs
//                                   no more than f64's own roundings would

STATIC_ASSERT(K % PATCH_DEPTH == 0 && PATCH_DEPTH == 4 * 32 && LIMBS == 4);

#define CASE_BATCH (BATCH / MODULI)

__constant__ const u32 byte_weights[MODULI][3] = BYTE_WEIGHT_LIST;
__constant__ const int limbs[MODULI][LIMBS] = LIMB_LIST;

// The records of all lines of A come first, and then those of B.
struct ALIGNED(16) Line {
    // It is scaled by 2 to this power.
    int exponent;
    // The range of K that holds its infinities and NaNs, which is empty if it has none.
    u32 first_special, end_special;
};

struct Factor {
    const double *values;
    bool k_major;
    index_t lines, first_record;

    __device__ double at(index_t batch, index_t line, u32 k) const {
        return __ldg(values + (batch * lines * CASE_K + (k_major ? line * CASE_K + k : k * lines + line)));
    }
    __device__ index_t record(index_t batch, index_t line) const { return first_record + batch * lines + line; }
};

INLINE Factor factor_a(const double *a) { return {a, CASE_A_K_MAJOR, M, 0}; }
INLINE Factor factor_b(const double *b) { return {b, CASE_B_K_MAJOR, N, (index_t)CASE_BATCH * M}; }

INLINE int exponent_of(double value) { return (__double2hiint(value) >> 20 & 0x7ff) - 1023; }

// Squares are summed at three scales, of which one neither overflows nor underflows.
struct Squares {
    double shrunk, plain, grown;
};
#define RESCALING 700
#define RESCALING_FACTOR 0x1p700

INLINE int exponent_for(Squares squares) {
    const int shift = squares.plain < 0x1p-900 ? RESCALING : exponent_of(squares.plain) > 1023 ? -RESCALING : 0;
    const double sum = shift > 0 ? squares.grown : shift < 0 ? squares.shrunk : squares.plain;
    return shift + ((-1 - exponent_of(sum * (1 / NORM_SQUARED))) >> 1);
}

template <u32 group_lines> INLINE void measure(const Factor factor, Line *records, u32 group) {
    const u32 line_threads = RESIDUE_THREADS / group_lines, groups = CEILING(factor.lines, group_lines), in_flight = 8;
    SHARED Squares shares[group_lines][line_threads];
    SHARED u32 first_special[group_lines], end_special[group_lines];
    const u32 own = factor.k_major ? thread_id() / line_threads : thread_id() % group_lines;
    const u32 place = factor.k_major ? thread_id() % line_threads : thread_id() / group_lines;
    const index_t batch = group / groups, line = (index_t)(group % groups) * group_lines + own;
    if (place == 0) first_special[own] = CASE_K, end_special[own] = 0;
    sync_group();

    Squares squares = {};
    NO_UNROLL for (u32 first = place; first < CASE_K && line < factor.lines; first += in_flight * line_threads) {
        double held[in_flight];
        UNROLL for (u32 i = 0; i < in_flight; i++)
            held[i] = first + i * line_threads < CASE_K ? factor.at(batch, line, first + i * line_threads) : 0;
        UNROLL for (u32 i = 0; i < in_flight; i++) {
            if (exponent_of(held[i]) > 1023) {
                atomicMin(first_special + own, first + i * line_threads);
                atomicMax(end_special + own, first + i * line_threads + 1);
                continue;
            }
            const double shrunk = held[i] * (1 / RESCALING_FACTOR), grown = held[i] * RESCALING_FACTOR;
            squares = {fma(shrunk, shrunk, squares.shrunk), fma(held[i], held[i], squares.plain), fma(grown, grown, squares.grown)};
        }
    }
    shares[own][place] = squares;
    sync_group();
    if (place != 0 || line >= factor.lines) return;
    NO_UNROLL for (u32 i = 1; i < line_threads; i++) {
        const Squares share = shares[own][i];
        squares = {squares.shrunk + share.shrunk, squares.plain + share.plain, squares.grown + share.grown};
    }
    records[factor.record(batch, line)] = {exponent_for(squares), first_special[own], end_special[own]};
}

KERNEL(RESIDUE_THREADS) measure_lines(const double *RESTRICT a, const double *RESTRICT b, Line *RESTRICT records) {
    const u32 a_groups = CASE_BATCH * CEILING(M, A_GROUP_LINES);
    if (group_id() < a_groups) measure<A_GROUP_LINES>(factor_a(a), records, group_id());
    else measure<B_GROUP_LINES>(factor_b(b), records, group_id() - a_groups);
}

// The padding spreads a column over the banks.
typedef uint2 Patch[PATCH_LINES][PATCH_DEPTH + 1];

// A patch is read in the order in which it is stored, and leaves shared memory along K.
INLINE void take(const Factor factor, const Line *records, u8 *residues, Patch patch, u32 group) {
    const u32 down = CEILING(factor.lines, PATCH_LINES), deep = K / PATCH_DEPTH;
    const u32 rounds = PATCH_LINES * PATCH_DEPTH / RESIDUE_THREADS;
    const index_t batch = group / deep / down, top = (index_t)(group / deep % down) * PATCH_LINES;
    const u32 left = group % deep * PATCH_DEPTH;
    const auto line_in = [&](u32 round) {
        const u32 at = round * RESIDUE_THREADS + thread_id();
        return factor.k_major ? at / PATCH_DEPTH : at % PATCH_LINES;
    };
    const auto k_in = [&](u32 round) {
        const u32 at = round * RESIDUE_THREADS + thread_id();
        return factor.k_major ? at % PATCH_DEPTH : at / PATCH_LINES;
    };
    double held[rounds];
    UNROLL for (u32 i = 0; i < rounds; i++)
        held[i] = top + line_in(i) < factor.lines && left + k_in(i) < CASE_K ? factor.at(batch, top + line_in(i), left + k_in(i)) : 0;
    UNROLL for (u32 i = 0; i < rounds; i++) {
        const int exponent = records[factor.record(batch, LESSER(top + line_in(i), factor.lines - 1))].exponent;
        const u64 whole = __double2ll_rn(ldexp(held[i], exponent)) + BIAS;
        patch[line_in(i)][k_in(i)] = make_uint2((u32)whole, (u32)(whole >> 32));
    }
    sync_group();

    const u32 k = thread_id() % 32 * 4;
    NO_UNROLL for (u32 line = thread_id() / 32; line < PATCH_LINES && top + line < factor.lines; line += RESIDUE_THREADS / 32) {
        const uint2 *wholes = patch[line] + k;
        UNROLL for (u32 modulus = 0; modulus < MODULI; modulus++) {
            const u32 *weights = byte_weights[modulus];
            u32 folded[4];
            UNROLL for (u32 i = 0; i < 4; i++) folded[i] = __dp4a(wholes[i].x, weights[0], __dp4a(wholes[i].y, weights[1], weights[2]));
            *(u32 *)(residues + (((batch * MODULI + modulus) * factor.lines + top + line) * K + left + k)) =
                four_residues(folded, modulus);
        }
    }
}

KERNEL(RESIDUE_THREADS)
take_residues(const double *RESTRICT a, const double *RESTRICT b, const Line *RESTRICT records,
              u8 *RESTRICT a_residues, u8 *RESTRICT b_residues) {
    SHARED Patch patch;
    const u32 a_groups = CASE_BATCH * CEILING(M, PATCH_LINES) * (K / PATCH_DEPTH);
    if (group_id() < a_groups) take(factor_a(a), records, a_residues, patch, group_id());
    else take(factor_b(b), records, b_residues, patch, group_id() - a_groups);
}

// The scaled sum whose residues are byte `i` of each of `held`. As fractions of P, whole turns drop out.
INLINE double recombined(const uint2 *held, const u32 i) {
    int sums[LIMBS] = {};
    UNROLL for (u32 modulus = 0; modulus < MODULI; modulus++) {
        const int residue = (signed char)((i < 4 ? held[modulus].x : held[modulus].y) >> i % 4 * 8);
        UNROLL for (u32 limb = 0; limb < LIMBS; limb++) sums[limb] += residue * limbs[modulus][limb];
    }
    const u32 turns = 64 - 2 * LIMB_BITS;
    const double unit = 1.0 / (1ll << 2 * LIMB_BITS);
    const double high = (long long)((u64)((long long)sums[0] * (1 << LIMB_BITS) + sums[1]) << turns) >> turns;
    const double low = (long long)sums[2] * (1 << LIMB_BITS) + sums[3];
    return fma(high, P_HIGH * unit, fma(high, P_LOW * unit, low * (P_HIGH * unit * unit)));
}

// A whole warp looks at the terms of a sum that is small for its lines, or not finite. Terms that are
// large enough vouch for `sum`, and a few mostly do. Otherwise it gives their plain sum.
INLINE double reviewed(double sum, const Factor a, const Factor b, const Line *records, index_t batch, index_t row, index_t column) {
    const Line a_line = records[a.record(batch, row)], b_line = records[b.record(batch, column)];
    const u32 lane = thread_id() % 32;
    double plain = 0;
    if (a_line.end_special + b_line.end_special > 0) {
        // The finite terms count for nothing, and the others may count twice.
        const auto add_specials = [&](Line line) {
            NO_UNROLL for (u32 k = line.first_special + lane; k < line.end_special; k += 32)
                plain = fma(a.at(batch, row, k), b.at(batch, column, k), plain);
        };
        add_specials(a_line);
        add_specials(b_line);
        return warp_sum(plain);
    }
    float squares = 0;
    NO_UNROLL for (u32 k = lane; k - lane < CASE_K; k += 32) {
        const double x = k < CASE_K ? a.at(batch, row, k) : 0, y = k < CASE_K ? b.at(batch, column, k) : 0;
        const float size = ldexp(x * y, a_line.exponent + b_line.exponent) * (1 / TRUSTED_SIZE);
        plain = fma(x, y, plain);
        squares += warp_sum(size * size);
        if (squares >= 1) return sum;
    }
    return warp_sum(plain);
}

// A thread takes the residues that one of `multiply`'s stored.
KERNEL(RESIDUE_THREADS)
recombine(const double *RESTRICT a, const double *RESTRICT b, const Line *RESTRICT records,
          const uint2 *RESTRICT residues, double *RESTRICT c) {
    const u32 row_threads = RESIDUE_PITCH / THREAD_RESIDUES;
    const u64 matrix_threads = (u64)M * row_threads, thread = (u64)group_id() * RESIDUE_THREADS + thread_id();
    // Threads past the end stay for their warp's sake, and store nothing.
    const bool exists = thread < CASE_BATCH * matrix_threads;
    const index_t batch = exists ? thread / matrix_threads : 0, row = thread % matrix_threads / row_threads;
    const auto column_at = [&](u32 i) { return (index_t)(thread % row_threads / 4 * RUN_COLUMNS) + column_in_run(thread_id(), i); };
    uint2 held[MODULI];
    UNROLL for (u32 modulus = 0; modulus < MODULI; modulus++)
        held[modulus] = residues[(batch * MODULI + modulus) * matrix_threads + thread % matrix_threads];

    const Line a_line = records[factor_a(a).record(batch, row)];
    double sums[THREAD_RESIDUES];
    u32 doubtful = 0;
    UNROLL for (u32 i = 0; i < THREAD_RESIDUES; i++) {
        const Line b_line = records[factor_b(b).record(batch, LESSER(column_at(i), N - 1))];
        const double scaled = recombined(held, i);
        const bool is_trusted = fabs(scaled) >= TRUSTED_SIZE && a_line.end_special + b_line.end_special == 0;
        if (!is_trusted && exists && column_at(i) < N) doubtful |= 1 << i;
        sums[i] = ldexp(scaled, -a_line.exponent - b_line.exponent);
    }
    while (const u32 lanes = __ballot_sync(~0u, doubtful != 0)) {
        const u32 owner = __ffs(lanes) - 1, first = __ffs(doubtful) - 1;
        const auto owner_s = [&](index_t value) { return __shfl_sync(~0u, value, owner); };
        double sum = 0;
        UNROLL for (u32 i = 0; i < THREAD_RESIDUES; i++) sum = i == first ? sums[i] : sum;
        sum = reviewed(sum, factor_a(a), factor_b(b), records, owner_s(batch), owner_s(row), owner_s(column_at(first)));
        if (thread_id() % 32 != owner) continue;
        UNROLL for (u32 i = 0; i < THREAD_RESIDUES; i++) sums[i] = i == first ? sum : sums[i];
        doubtful &= doubtful - 1;
    }

    const auto finished = [](double sum, double old) { return CASE_BETA != 0 ? fma(CASE_BETA, old, CASE_ALPHA * sum) : CASE_ALPHA * sum; };
    UNROLL for (u32 i = 0; i < THREAD_RESIDUES; i += N % 2 == 0 ? 2 : 1) {
        double *to = c + ((batch * M + row) * N + column_at(i));
        if (!exists || column_at(i) >= N) continue;
        if constexpr (N % 2 == 0) {
            const double2 old = CASE_BETA != 0 ? *(double2 *)to : double2{};
            *(double2 *)to = {finished(sums[i], old.x), finished(sums[i + 1], old.y)};
        } else {
            *to = finished(sums[i], CASE_BETA != 0 ? *to : 0);
        }
    }
}
