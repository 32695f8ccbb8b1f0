// Loads by Hopper's Tensor Memory Accelerator (TMA), and the mbarriers that count their bytes.
//
// Constants:
//   CLUSTER_M, CLUSTER_N, CLUSTER_K  the groups of a cluster: down, across, and along K

// The groups that share a range of K, and so an operand's tile. Their ranks are consecutive.
#define MULTICAST (CLUSTER_M * CLUSTER_N)
#define CLUSTER (MULTICAST * CLUSTER_K)

STATIC_ASSERT((CLUSTER_M == 1 || CLUSTER_N == 1) && CLUSTER <= 8);

INLINE u32 multicast_rank() { return group_id() % MULTICAST; }
INLINE u32 first_multicast_peer() { return group_id() % CLUSTER - multicast_rank(); }

struct ALIGNED(64) TensorMap {
    u64 opaque[16];
};

struct Barrier {
    u32 address;

    __device__ void initialise(u32 arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(address), "r"(arrivals) : "memory");
    }

    __device__ void arrive() const {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(address) : "memory");
    }

    // Arrives at the same barrier of the group whose multicast rank is `rank`.
    __device__ void arrive_at(u32 rank) const {
        if (MULTICAST == 1) return arrive();
        asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [there]; }" :: "r"(address), "r"(first_multicast_peer() + rank)
                     : "memory");
    }

    __device__ void arrive_expecting(u32 bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(address), "r"(bytes) : "memory");
    }

    // Waits for the end of the phase of this parity. A new barrier counts as past an odd one.
    __device__ void await(u32 parity) const {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                     "@!done bra again; }" :: "r"(address), "r"(parity) : "memory");
    }
};

// Makes new barriers visible to TMA and to the cluster, once the threads have synchronised.
INLINE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
}

// True in one thread of a whole warp. Under any other condition, the compiler puts a loop over the lanes
// round each instruction of TMA and each initialising of a barrier.
INLINE bool is_elected() {
    u32 elected;
    asm volatile("{ .reg .pred won; elect.sync _|won, 0xffffffff; selp.u32 %0, 1, 0, won; }" : "=r"(elected));
    return elected;
}

INLINE void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Orders no memory accesses.
INLINE void sync_cluster_relaxed() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }

// Copies a box to this group's shared memory, or multicasts it to the same place in each of its peers.
INLINE void tma_load(u32 to, const TensorMap &map, u32 along, u32 across, u32 batch, Barrier full,
                     const bool multicast) {
#define TMA_LOAD "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
#define TMA_OPERANDS "r"(to), "l"(&map), "r"(along), "r"(across), "r"(batch), "r"(full.address)
    if (multicast)
        asm volatile(TMA_LOAD ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     :: TMA_OPERANDS, "h"((u16)(((1 << MULTICAST) - 1) << first_multicast_peer())) : "memory");
    else
        asm volatile(TMA_LOAD " [%0], [%1, {%2, %3, %4}], [%5];" :: TMA_OPERANDS : "memory");
}
