// Intel's matrix built-in, as cl_intel_subgroup_matrix_multiply_accumulate specifies it. A lane has a
// column of `b` and of the sums. The 32 bytes of each row of `a` are dealt out over the lanes in order.

#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, sums) matrix_mad(widened(a), b, sums, false)
#define intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, sums) matrix_mad(widened(a), b, sums, true)
#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, sums) integer_matrix_mad(widened(a), b, sums)

__attribute__((overloadable)) uint8 widened(int8 a) { return as_uint8(a); }
__attribute__((overloadable)) uint8 widened(short8 a) { return convert_uint8(as_ushort8(a)); }

float element_of(uint word, uint position, bool is_bf16) {
    const ushort bits = word >> 16 * position;
    return is_bf16 ? as_float((uint)bits << 16) : vload_half(0, (const half *)&bits);
}

__attribute__((noinline)) float8 matrix_mad(uint8 a, int8 b, float8 sums, bool is_bf16) {
    const uint each = 16 / get_sub_group_size();
    _Pragma("unroll 1") for (uint row = 0; row < 8; row++)
        _Pragma("unroll 1") for (uint k = 0; k < 16; k++)
            sums[row] += element_of(sub_group_broadcast(a[row], k / each), k % each, is_bf16) *
                         element_of(b[k / 2], k % 2, is_bf16);
    return sums;
}

__attribute__((noinline)) int8 integer_matrix_mad(uint8 a, int8 b, int8 sums) {
    const uint each = 32 / get_sub_group_size();
    _Pragma("unroll 1") for (uint row = 0; row < 8; row++)
        _Pragma("unroll 1") for (uint k = 0; k < 32; k++)
            sums[row] += (char)(sub_group_broadcast(a[row], k / each) >> k % each * 8) * (char)(b[k / 4] >> k % 4 * 8);
    return sums;
}
