// Keeps the matrix units busy with products of ones. Each thread writes the total of its sums, which
// start apart so that no two are the same computation.
//
// Constants:
//   THREADS     threads in a group
//   BLOCKS      independent blocks of sums
//   PEAK_STEPS  instructions for each block

STATIC_ASSERT(!IS_BF16 && THREADS % SUB_GROUP == 0);

SUB_GROUP_KERNEL(THREADS) peak(GLOBAL float *out) {
    const int ones = IS_I8 ? 0x01010101 : 0x3c003c00;
    const BlockOfA a = SUB_GROUP == 8 ? ones : ones >> 16;
    BlockOfSums sums[BLOCKS];
    UNROLL for (u32 i = 0; i < BLOCKS; i++) sums[i] = i;
    _Pragma("unroll 4") for (u32 step = 0; step < PEAK_STEPS; step++)
        UNROLL for (u32 i = 0; i < BLOCKS; i++) sums[i] = dpas(a, (int8)ones, sums[i]);
    UNROLL for (u32 i = 1; i < BLOCKS; i++) sums[0] += sums[i];
    out[group_id() * THREADS + thread_id()] = dot(convert_float4(sums[0].lo + sums[0].hi), (float4)1);
}
