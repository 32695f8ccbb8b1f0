// Permutes one box of the array through local memory. Axes are numbered from the input's fastest.
//
// The box is a set of runs that are contiguous in the input, and also a set of runs that are
// contiguous in the output. Input runs are loaded as the aligned vectors that cover them. Strides
// in local memory equal those of the input modulo 16, so these vectors stay aligned there however
// odd the extents are. Each aligned vector of an output run is then collected unit by unit.
//
// With HALO, boxes overlap along the output run, and each run is written from one sector boundary
// to another: a sector written in two parts costs far more than the overlap does.

// Hopper's memory does best with four groups to a core, and claiming nearly 48 KiB keeps it to that.
#if PTX_ARCH == 900 && LOCAL_BYTES < 49024
#define CLAIMED_BYTES 49024
#else
#define CLAIMED_BYTES LOCAL_BYTES
#endif

// Spreads the vectors of a 128-byte line over the banks by higher bits of the address.
INLINE u32 swizzled(u32 at) { return SWIZZLE ? at ^ (at >> SWIZZLE & 0x70) : at; }

// Exact for a dividend under 2^15, by one 32-bit multiplication.
INLINE u32 small_quotient(u32 dividend, u32 divisor) {
    if ((divisor & (divisor - 1)) == 0) return dividend / divisor;
    int shift = 15;
    UNROLL for (int bit = 0; bit < 15; bit++) shift += divisor >> bit != 0;
    return dividend * ((1u << shift) / divisor + 1) >> shift;
}

// `exists` is no bool: NVIDIA's OpenCL keeps a struct that has padding in memory.
typedef struct {
    index_t global_offset;
    u32 local_offset, exists;
} Run;

// Run number `number` of those that `counts` spans, on the side whose strides are `stride`.
INLINE Run find_run(u32 number, const u32 *counts, const index_t *stride, const u32 *present) {
    const u32 local_stride[] = LOCAL_STRIDES;
    Run run = {0, 0, true};
    UNROLL for (int axis = 0; axis < RANK; axis++) {
        if (counts[axis] == 1) continue;
        const u32 rest = small_quotient(number, counts[axis]), position = number - rest * counts[axis];
        run.global_offset += position * stride[axis];
        run.local_offset += position * local_stride[axis];
        run.exists &= position < present[axis];
        number = rest;
    }
    run.exists &= number == 0;
    return run;
}

// How far unit number `unit` of an output run lies from the run's first in local memory.
INLINE u32 along_output_run(u32 unit) {
    const u32 period[] = OUTPUT_RUN_PERIODS, jump[] = OUTPUT_RUN_JUMPS;
    u32 offset = 0;
    UNROLL for (int axis = 0; axis < OUTPUT_RUN_RANK; axis++) offset += small_quotient(unit, period[axis]) * jump[axis];
    return offset;
}

// The bytes of the output run at `run` that this box writes.
INLINE void find_window(index_t *start, index_t *end, index_t run, u32 run_bytes, bool is_first) {
    *end = HALO ? least(round_up(run + OUTPUT_STEP_BYTES, SECTOR), run + run_bytes) : run + run_bytes;
    *start = HALO && !is_first ? least(round_up(run, SECTOR), *end) : run;
}

KERNEL(GROUP) tiles(const GLOBAL u8 *RESTRICT in, GLOBAL u8 *RESTRICT out) {
    const index_t extent[] = EXTENTS, input_stride[] = INPUT_STRIDES, output_stride[] = OUTPUT_STRIDES;
    const u32 step[] = STEPS, box[] = BOX, input_runs[] = INPUT_RUNS, output_runs[] = OUTPUT_RUNS;
    const u32 digit_axis[] = DIGIT_AXES, digit_count[] = DIGIT_COUNTS, digit_stride[] = DIGIT_STRIDES;
    SHARED uint4 vectors[CLAIMED_BYTES / VECTOR];
    const LOCAL u8 *units = (const LOCAL u8 *)vectors;

    u32 position[RANK], digits_left = group_id();
    UNROLL for (int axis = 0; axis < RANK; axis++) position[axis] = 0;
    UNROLL for (int digit = 0; digit < DIGITS; digit++) {
        position[digit_axis[digit]] += (digit < DIGITS - 1 ? digits_left % digit_count[digit] : digits_left) * digit_stride[digit];
        digits_left /= digit_count[digit];
    }

    // No thread returns early, not even in a group with no box: PoCL 3.1 then loses the stores' conditions.
    index_t input_origin = 0, output_origin = 0;
    u32 present[RANK], box_exists = true;
    const bool is_first = position[OUTPUT_RUN_AXIS] == 0;
    UNROLL for (int axis = 0; axis < RANK; axis++) {
        const index_t origin = (index_t)position[axis] * step[axis];
        box_exists &= !GRID_OVERHANGS || origin < extent[axis];
        input_origin += origin * input_stride[axis];
        output_origin += origin * output_stride[axis];
        present[axis] = extent[axis] % step[axis] == 0 && box[axis] == step[axis] ? box[axis]
                                                                                  : least(box[axis], extent[axis] - origin);
    }
    const u32 skew = INPUT_ALIGNED ? 0 : input_origin % VECTOR;
    const u32 input_run_bytes = present[INPUT_RUN_AXIS] * (u32)input_stride[INPUT_RUN_AXIS];
    const u32 output_run_bytes = present[OUTPUT_RUN_AXIS] * (u32)output_stride[OUTPUT_RUN_AXIS];

    // Every load is issued before any is used.
    uint4 loaded[LOAD_SLOTS];
    u32 place[LOAD_SLOTS];
    UNROLL for (int slot = 0; slot < LOAD_SLOTS; slot++) {
        const u32 item = slot * GROUP + thread_id(), number = small_quotient(item, INPUT_RUN_VECTORS);
        const u32 along = (item - number * INPUT_RUN_VECTORS) * VECTOR;
        const Run run = find_run(number, input_runs, input_stride, present);
        const u32 lead = INPUT_ALIGNED ? 0 : (skew + run.local_offset) % VECTOR;
        const bool exists = box_exists && run.exists && along < lead + input_run_bytes;
        place[slot] = exists ? swizzled(skew + run.local_offset - lead + along) : LOCAL_BYTES;
        if (exists) loaded[slot] = load_vector(in, input_origin + run.global_offset - lead + along);
    }
    UNROLL for (int slot = 0; slot < LOAD_SLOTS; slot++) {
        if (place[slot] < LOCAL_BYTES) vectors[place[slot] / VECTOR] = loaded[slot];
    }
    sync_group();

    // LANES neighbouring threads take neighbouring vectors of one run; the next LANES take the next run.
    UNROLL_BY(SLOTS_AT_ONCE) for (int slot = 0; slot < STORE_SLOTS; slot++) {
        // The two are equal, but in a loop that stays one, NVRTC would spend 0.15 s following the sum.
        const u32 item = SLOTS_AT_ONCE > 1 ? slot * GROUP + thread_id() : slot * GROUP ^ thread_id();
        const u32 team = small_quotient(item, LANES);
        const u32 lap = small_quotient(team, OUTPUT_RUN_COUNT), along = (item - (team - lap) * LANES) * VECTOR;
        const Run run = find_run(team - lap * OUTPUT_RUN_COUNT, output_runs, output_stride, present);
        const index_t run_start = output_origin + run.global_offset;
        index_t start, end;
        find_window(&start, &end, run_start, output_run_bytes, is_first);
        const index_t at = (OUTPUT_ALIGNED ? start : round_up(start, VECTOR)) + along;
        if (!box_exists || !run.exists || at + VECTOR > end) continue;

        const u32 first_unit = (u32)(at - run_start) / UNIT, jump[] = OUTPUT_RUN_JUMPS;
        u32 words[4];
        UNROLL for (int unit = 0; unit < UNITS_PER_VECTOR; unit++) {
            const u32 offset = EVEN_VECTORS ? along_output_run(first_unit) + unit * jump[0] : along_output_run(first_unit + unit);
            append_unit(words, unit, *(const LOCAL unit_t *)(units + swizzled(skew + run.local_offset + offset)));
        }
        store_all_words(out, at, words, VECTOR);
    }

#if !OUTPUT_ALIGNED
    // The units before each run's first whole vector and after its last.
    const bool has_ends = box_exists && (!HALO || is_first || present[OUTPUT_RUN_AXIS] != box[OUTPUT_RUN_AXIS]);
    for (u32 item = thread_id(); has_ends && item < OUTPUT_RUN_COUNT * 2 * UNITS_PER_VECTOR; item += GROUP) {
        const Run run = find_run(item / (2 * UNITS_PER_VECTOR), output_runs, output_stride, present);
        const index_t run_start = output_origin + run.global_offset;
        index_t start, end;
        find_window(&start, &end, run_start, output_run_bytes, is_first);
        const index_t head_end = least(round_up(start, VECTOR), end);
        const bool is_head = item / UNITS_PER_VECTOR % 2 == 0;
        const index_t at = (is_head ? start : round_down(end, VECTOR)) + item % UNITS_PER_VECTOR * UNIT;
        if (!run.exists || (is_head ? at >= head_end : at < head_end || at >= end)) continue;
        const u32 offset = skew + run.local_offset + along_output_run((u32)(at - run_start) / UNIT);
        *(GLOBAL unit_t *)(out + at) = *(const LOCAL unit_t *)(units + swizzled(offset));
    }
#endif
}
