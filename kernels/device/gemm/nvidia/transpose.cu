// Copies operands that the case stores with K outermost into rows along K, padded with zeros: only so can
// the matrix units read 8-bit factors, and `wgmma` a B of tf32. A group moves a square through shared
// memory, and a thread a word at a time.
//
// Constants:
//   PREPARE_THREADS     threads in a group
//   A_TRANSPOSE_GROUPS  the groups that copy A; the rest copy B
//   TRANSPOSE_SIDE      the side of a square
//   A_STRIDE, B_STRIDE  elements from one row of a copy to the next

#define WORD_ELEMENTS (4 / ELEMENT_BYTES)
#define SIDE_WORDS (TRANSPOSE_SIDE / WORD_ELEMENTS)

STATIC_ASSERT(PREPARE_THREADS % SIDE_WORDS == 0 && TRANSPOSE_SIDE * SIDE_WORDS % PREPARE_THREADS == 0);

union Word {
    u32 whole;
    element at[WORD_ELEMENTS];
};

// The padding spreads a column over the banks.
typedef Word Square[TRANSPOSE_SIDE][SIDE_WORDS + 1];

INLINE void transpose_operand(const element *from, element *to, Square square, u32 group, const index_t lines,
                              const index_t stride) {
    const u32 side = TRANSPOSE_SIDE, height = PREPARE_THREADS / SIDE_WORDS;
    const u32 across = CEILING(lines, side), down = CEILING(K, side);
    const index_t batch = group / across / down;
    const index_t line = (index_t)(group % across) * side, k = (index_t)(group / across % down) * side;
    const u32 word = thread_id() % SIDE_WORDS, x = word * WORD_ELEMENTS, y = thread_id() / SIDE_WORDS;

    Word held[side / height] = {};
    UNROLL for (u32 i = 0; i < side; i += height) {
        const element *own = from + ((batch * K + k + y + i) * lines + line + x);
        if (k + y + i >= K || line + x >= lines) continue;
        if (lines % WORD_ELEMENTS == 0) held[i / height].whole = *(const u32 *)own;
        else UNROLL for (u32 j = 0; j < WORD_ELEMENTS; j++) held[i / height].at[j] = line + x + j < lines ? own[j] : 0;
    }
    UNROLL for (u32 i = 0; i < side; i += height) square[y + i][word].whole = held[i / height].whole;
    sync_group();
    UNROLL for (u32 i = 0; i < side; i += height) {
        Word turned;
        UNROLL for (u32 j = 0; j < WORD_ELEMENTS; j++) turned.at[j] = ((const element *)square[x + j])[y + i];
        if (line + y + i < lines && k + x < stride) *(u32 *)(to + ((batch * lines + line + y + i) * stride + k + x)) = turned.whole;
    }
}

KERNEL(PREPARE_THREADS)
transpose(const element *RESTRICT a, const element *RESTRICT b, element *RESTRICT a_turned, element *RESTRICT b_turned) {
    SHARED Square square;
    wait_for_prior_grid();
    launch_dependent_grids();
    const int b_group = group_id() - A_TRANSPOSE_GROUPS;
    if (b_group < 0) transpose_operand(a, a_turned, square, group_id(), M, A_STRIDE);
    else transpose_operand(b, b_turned, square, b_group, N, B_STRIDE);
}
