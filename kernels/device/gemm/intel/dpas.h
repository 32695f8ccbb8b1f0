// A sub-group's matrix instruction: 8 lines of A times SUB_GROUP lines of B, 32 bytes deep.
//
// A lane holds one line of B, in words of neighbours along K, and that column of the sums. Of each
// line of A it holds one word, or, in a sub-group of 16, half of one.
//
// Constants:
//   SUB_GROUP  lanes in a sub-group

STATIC_ASSERT(SUB_GROUP == 8 || SUB_GROUP == 16);
STATIC_ASSERT(IS_I8 || IS_F16 || IS_BF16);

#define SUB_GROUP_KERNEL(group_size) __attribute__((intel_reqd_sub_group_size(SUB_GROUP))) KERNEL(group_size)

#define BLOCK_ROWS 8
#define BLOCK_WORDS 8
#define WORD_ELEMENTS (4 / ELEMENT_BYTES)

#if SUB_GROUP == 8
typedef int8 BlockOfA;
#else
typedef short8 BlockOfA;
#endif

#if IS_I8
typedef int8 BlockOfSums;
#define dpas intel_sub_group_i8_i8_matrix_mad_k32
#else
typedef float8 BlockOfSums;
#if IS_BF16
#define dpas intel_sub_group_bf16_bf16_matrix_mad_k16
#else
#define dpas intel_sub_group_f16_f16_matrix_mad_k16
#endif
#endif
