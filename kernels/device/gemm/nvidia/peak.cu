// Keeps the matrix units busy with products of ones. Each thread writes the total of its sums, which
// start apart so that no two are the same computation.
//
// Constants:
//   THREADS         threads in a group
//   WARP_M, WARP_N  a warp's sums, down and across
//   PEAK_STEPS      the steps to multiply
//   ONES            a word of factors that are 1 or 0
//   USES_WGMMA      whether the instruction is `wgmma`, or else `mma.sync`

// `wgmma` takes whole warpgroups.
STATIC_ASSERT(THREADS % (USES_WGMMA ? 128 : 32) == 0);

#define SUMS_HELD (WARP_M * WARP_N / 32)

KERNEL(THREADS) peak(float *out) {
    real sums[SUMS_HELD];
    UNROLL for (u32 i = 0; i < SUMS_HELD; i++) sums[i] = i;
    Fragment ones;
    UNROLL for (u32 i = 0; i < FRAGMENT_WORDS; i++) ones.at[i] = ONES;
#if USES_WGMMA
    for (u32 i = thread_id(); i < WARP_N * ROW_BYTES / 4; i += THREADS) ((u32 *)shared_memory)[i] = ONES;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    sync_group();
    fence_sums(sums);
    NO_UNROLL for (u32 step = 0; step < PEAK_STEPS; step++) {
        wgmma_fence();
        UNROLL for (u32 i = 0; i < K_BLOCKS; i++)
            wgmma(sums, ones, matrix_descriptor(true, shared_start(), i), matrix_descriptor(true, shared_start(), i), true);
        wgmma_commit();
        wgmma_wait<1>();
    }
    wgmma_wait<0>();
    fence_sums(sums);
#else
    _Pragma("unroll 4") for (u32 iteration = 0; iteration < PEAK_STEPS * K_BLOCKS; iteration++)
        UNROLL for (u32 i = 0; i < SUMS_HELD; i += 4) mma_sync(sums + i, ones, ones, 0);
#endif
    real total = 0;
    UNROLL for (u32 i = 0; i < SUMS_HELD; i++) total += sums[i];
    out[group_id() * THREADS + thread_id()] = total;
}
