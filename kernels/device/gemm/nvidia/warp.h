// What a warp's threads compute together. It has no constants.

// The total of all 32 threads' values, in each of them.
template <typename Value> INLINE Value warp_sum(Value own) {
    UNROLL for (u32 distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0u, own, distance);
    return own;
}
