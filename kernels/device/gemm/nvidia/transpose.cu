// Copies B, which the case stores with K outermost, into rows along K, where `wgmma` can read tf32.
// A group moves a square through shared memory.
//
// Constants:
//   PREPARE_THREADS  threads in a group
//   TRANSPOSE_SIDE   the side of a square
//   B_STRIDE         elements from one row of the copy to the next

STATIC_ASSERT(B_K_MAJOR && B_STRIDE >= K);
STATIC_ASSERT(PREPARE_THREADS % TRANSPOSE_SIDE == 0 && TRANSPOSE_SIDE * TRANSPOSE_SIDE % PREPARE_THREADS == 0);

KERNEL(PREPARE_THREADS) transpose(const element *RESTRICT b, element *RESTRICT transposed) {
    const u32 side = TRANSPOSE_SIDE, height = PREPARE_THREADS / side, across = CEILING(N, side), down = CEILING(K, side);
    // The padding spreads a column over the banks.
    SHARED element square[side][side + 1];
    wait_for_prior_grid();
    launch_dependent_grids();
    const index_t batch = group_id() / across / down;
    const index_t line = (index_t)(group_id() % across) * side, k = (index_t)(group_id() / across % down) * side;
    const u32 x = thread_id() % side, y = thread_id() / side;

    element held[side / height];
    UNROLL for (u32 i = 0; i < side; i += height)
        held[i / height] = k + y + i < K && line + x < N ? b[(batch * K + k + y + i) * N + line + x] : 0;
    UNROLL for (u32 i = 0; i < side; i += height) square[y + i][x] = held[i / height];
    sync_group();
    UNROLL for (u32 i = 0; i < side; i += height)
        if (line + y + i < N && k + x < K) transposed[(batch * N + line + y + i) * B_STRIDE + k + x] = square[x][y + i];
}
