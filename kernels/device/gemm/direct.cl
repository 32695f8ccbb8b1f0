// A thread for each output of the whole batch, reading its operands through the cache: for matrices
// too small to fill a tile, and for K = 0, which is also how alpha = 0 is planned.
//
// Constants:
//   THREADS  threads in a group

STATIC_ASSERT(K_SPLITS == 1);

KERNEL(THREADS)
direct(GLOBAL const element *RESTRICT a, GLOBAL const element *RESTRICT b, GLOBAL result *RESTRICT out) {
    index_t at = (index_t)group_id() * THREADS + thread_id();
    index_t column = at % N, row = at / N % M, batch = at / N / M;
    if (batch >= BATCH) return;
    real sum = 0;
#if K > 0
    a += batch * M * K;
    b += batch * N * K;
    _Pragma("unroll 8") for (index_t k = 0; k < K; k++)
        sum = multiply_add(widen(a[A_OFFSET(row, k)]), widen(b[B_OFFSET(column, k)]), sum);
#endif
    store_sum(out + batch * M * N, row, column, sum);
}
