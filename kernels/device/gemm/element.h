// The types of A and B, `element`; of the sums, `real`; and of C, `output`.
//
// Constants:
//   IS_I8, IS_FP8, IS_F16, IS_BF16, IS_F64  the type of an element; with none of them, f32 or tf32
//   ELEMENT_BYTES, OUTPUT_BYTES             the sizes of an element and of an output
//   SPLIT                                   if 1, f32 is multiplied as f16 parts, so conversions to f16 are needed

#ifndef __OPENCL_VERSION__
// No kernel uses every function of the headers that they share.
#pragma nv_diag_suppress declared_but_not_referenced
#endif

#if IS_F64
typedef double real;
typedef double2 real_vector;
#define VECTOR_LENGTH 2
#define multiply_add fma
#elif IS_I8
// An i32's bits, unsigned so that they wrap round.
typedef u32 real;
typedef uint4 real_vector;
#define VECTOR_LENGTH 4
#define multiply_add(a, b, c) ((a) * (b) + (c))
#else
typedef float real;
typedef float4 real_vector;
#define VECTOR_LENGTH 4
#ifdef __OPENCL_VERSION__
#define multiply_add fma
#else
#define multiply_add fmaf
#endif
#endif

#if ELEMENT_BYTES == 1
typedef u8 element;
typedef uchar4 element_vector;
#elif ELEMENT_BYTES == 2
typedef u16 element;
typedef ushort4 element_vector;
#else
typedef real element;
typedef real_vector element_vector;
#endif

#define OUTPUT_IS_BF16 (IS_BF16 || IS_FP8)
#if OUTPUT_BYTES == 2
typedef u16 output;
typedef ushort4 output_vector;
#else
typedef real output;
typedef real_vector output_vector;
#endif

STATIC_ASSERT(IS_I8 + IS_FP8 + IS_F16 + IS_BF16 + IS_F64 <= 1);
STATIC_ASSERT(sizeof(element) == ELEMENT_BYTES && sizeof(output) == OUTPUT_BYTES);

// The VECTOR_LENGTH neighbours that one instruction moves.
typedef union {
    element_vector whole;
    element at[VECTOR_LENGTH];
} Elements;

typedef union {
    real_vector whole;
    real at[VECTOR_LENGTH];
} Reals;

#if IS_F16 || IS_FP8 || SPLIT
INLINE float widen_f16(u16 stored) {
#ifdef HAS_PTX
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
    return value;
#else
    return vload_half(0, (const half *)&stored);
#endif
}

INLINE u16 narrow_to_f16(float value) {
    u16 stored;
#ifdef HAS_PTX
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(value));
#else
    vstore_half_rte(value, 0, (half *)&stored);
#endif
    return stored;
}
#endif

INLINE real widen_output(output stored) {
#if IS_F16
    return widen_f16(stored);
#elif OUTPUT_IS_BF16
    return as_float((u32)stored << 16);
#else
    return stored;
#endif
}

INLINE real widen(element stored) {
#if IS_I8
    return (signed char)stored;
#elif IS_FP8
    // Moved into an f16, the bits are the value over 256, subnormal or not. All ones are a NaN.
    const u32 magnitude = stored & 0x7f;
    return 256 * widen_f16((stored & 0x80) << 8 | (magnitude == 0x7f ? 0x7e00 : magnitude << 7));
#else
    return widen_output(stored);
#endif
}

// Rounds to the nearest output, ties to even.
INLINE output narrow(real value) {
#if IS_F16
    return narrow_to_f16(value);
#elif OUTPUT_IS_BF16
    u32 bits = as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#else
    return value;
#endif
}

// Reads `count` neighbours: one, or an aligned vector.
INLINE void load_elements(element *to, GLOBAL const element *from, const u32 count) {
    if (count == 1) {
        to[0] = from[0];
    } else {
        Elements run;
        run.whole = *(GLOBAL const element_vector *)from;
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++) to[i] = run.at[i];
    }
}

// Writes `count` elements, widened, `stride` apart. A vector with a stride of 1 is aligned.
INLINE void store_shared_elements(LOCAL real *to, const element *from, const u32 count, const u32 stride) {
    if (count == VECTOR_LENGTH && stride == 1) {
        Reals run;
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++) run.at[i] = widen(from[i]);
        *(LOCAL real_vector *)to = run.whole;
    } else {
        UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++)
            if (i < count) to[i * stride] = widen(from[i]);
    }
}

// Reads an aligned vector from shared memory.
INLINE void load_shared(real *to, LOCAL const real *from) {
    Reals run;
    run.whole = *(LOCAL const real_vector *)from;
    UNROLL for (u32 i = 0; i < VECTOR_LENGTH; i++) to[i] = run.at[i];
}
