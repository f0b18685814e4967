// Moving tiles: ldmatrix, stmatrix, movmatrix, cp.async and the wmma interface.
#include <cuda_bf16.h>
#include <mma.h>

#include "probe.cuh"

using namespace nvcuda;

#define FOUR "{%0, %1, %2, %3}"
#define LOAD(form, registers)                                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8" form ".shared.b16 " registers ", [%4];" \
               : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3])                     \
               : "r"(row)                                                           \
               : "memory");                                                         \
  for (unsigned word : r) p.put(word)
#define STORE(form, registers)                                                  \
  __syncthreads();                                                              \
  asm volatile("stmatrix.sync.aligned.m8n8" form ".shared.b16 [%4], " registers \
               ";" ::"r"(p.draw()),                                             \
               "r"(p.draw()), "r"(p.draw()), "r"(p.draw()), "r"(row)            \
               : "memory");                                                     \
  p.put_shared(tile, sizeof tile)

template <int M, int N, typename T, typename Sum, typename A, typename B>
__device__ void multiply(Probe &p, unsigned kept, unsigned set) {
  __shared__ alignas(32) unsigned factors[512];
  __shared__ alignas(32) Sum sums[256];
  for (int i = threadIdx.x; i < 512; i += 32) factors[i] = (p.draw() & kept) | set;
  __syncthreads();
  wmma::fragment<wmma::matrix_a, M, N, 16, T, A> a;
  wmma::fragment<wmma::matrix_b, M, N, 16, T, B> b;
  wmma::fragment<wmma::accumulator, M, N, 16, Sum> d;
  wmma::fill_fragment(d, Sum(1));
  wmma::load_matrix_sync(a, (const T *)factors, 32);
  wmma::load_matrix_sync(b, (const T *)factors, 32);
  wmma::mma_sync(d, a, b, d);
  for (int i = 0; i < d.num_elements; i++) d.x[i] = d.x[i] + d.x[i];
  wmma::store_matrix_sync(sums, d, M, wmma::mem_col_major);
  p.put_shared(sums, sizeof sums);
}

extern "C" __global__ void probe(const unsigned *x, unsigned *out) {
  __shared__ uint4 tile[32];
  Probe p{x, out};
  const unsigned row = shared_address(&tile[threadIdx.x * 5 % 32]);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(row),
               "l"(x + 4 * Probe::column()), "r"(threadIdx.x < 20 ? 16 : threadIdx.x - 20)
               : "memory");
  p.put_shared(tile, sizeof tile);
  unsigned r[4] = {};
  LOAD(".x1", "{%0}");
  LOAD(".x2.trans", "{%0, %1}");
  LOAD(".x4", FOUR);
  LOAD(".x4.trans", FOUR);
  STORE(".x1.trans", "{%0}");
  STORE(".x2", "{%0, %1}");
  STORE(".x4", FOUR);
  STORE(".x4.trans", FOUR);
  asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(r[0]) : "r"(p.draw()));
  p.put(r[0]);
  multiply<16, 16, __half, float, wmma::row_major, wmma::col_major>(p, 0x9FFF9FFF, 0x20002000);
  multiply<32, 8, __half, __half, wmma::col_major, wmma::row_major>(p, 0x9FFF9FFF, 0x20002000);
  multiply<8, 32, __nv_bfloat16, float, wmma::row_major, wmma::row_major>(p, 0x83FF83FF,
                                                                          0x3C003C00);
  multiply<16, 16, signed char, int, wmma::col_major, wmma::col_major>(p, ~0u, 0);
}
