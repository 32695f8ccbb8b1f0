// Vector loads from any element. It has no constants but those of tiling.h.

// The 16 bytes from element `first` of an aligned array, read as the two aligned vectors around them.
template <typename Value> INLINE uint4 load_unaligned(const Value *array, index_t first) {
    const u32 run = 16 / sizeof(Value), bytes = first % run * sizeof(Value);
    const uint4 low = ((const uint4 *)array)[first / run], high = ((const uint4 *)array)[first / run + 1];
    u32 words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    UNROLL for (u32 i = 0; i < 6; i++) words[i] = bytes & 8 ? words[i + 2] : words[i];
    UNROLL for (u32 i = 0; i < 5; i++) words[i] = bytes & 4 ? words[i + 1] : words[i];
    UNROLL for (u32 i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], bytes * 8);
    return make_uint4(words[0], words[1], words[2], words[3]);
}
