// Address spaces, calls and atomics.
#include "probe.cuh"

__constant__ short constants[5] = {-3, 5, -7, 11, 13};
__device__ const int table[3] = {100, 200, 300};
__device__ const int *const pointers[2] = {&table[2], &table[1]};

struct Triple {
  char a;
  double b;
  short c[3];
};

__device__ __noinline__ unsigned recurse(unsigned n, const unsigned *outer) {
  unsigned local[2] = {n * 3 + *outer, n ^ *outer};
  return n < 2 ? local[n] : recurse(n - 1, &local[n % 2]) * 7 + recurse(n / 2, local) + n;
}

__device__ __noinline__ Triple twist(Triple t) {
  return {char(t.c[t.a & 1]), t.b * 2, {t.c[2], t.a, t.c[0]}};
}

__device__ __noinline__ unsigned twice(unsigned n) {
  return 2 * n;
}

__device__ __noinline__ unsigned square(unsigned n) {
  return n * n;
}

__device__ __noinline__ unsigned through(const unsigned *any) {
  return *any + __isShared(any) + 2 * __isLocal(any) + 4 * __isGlobal(any);
}

__device__ void spaces(Probe &p) {
  __shared__ uint4 vectors[256];
  const int i = Probe::column();
  p.put(((const signed char *)p.x)[i]), p.put(((const unsigned char *)p.x)[i]);
  p.put_wide(((const short *)p.x)[i]), p.put_wide(((const int *)p.x)[i]);
  vectors[threadIdx.x] = ((const uint4 *)p.x)[i];
  __syncthreads();
  const char4 bytes = ((const char4 *)vectors)[p.draw() % 1024];
  p.put(bytes.x * bytes.y + bytes.z - bytes.w);
  p.put(constants[p.draw() % 5] + *pointers[p.draw() % 2]);
  unsigned local[7];
  for (unsigned &word : local) word = p.draw();
  const unsigned *const places[] = {&local[p.draw() % 7], &vectors[i % 256].y, p.x + i};
  p.put(through(places[p.draw() % 3]));
}

__device__ void calls(Probe &p) {
  const unsigned seed = p.draw();
  p.put(recurse(seed % 6, &seed));
  const Triple t = twist({char(seed), double(seed), {short(seed >> 3), 4, short(seed >> 9)}});
  p.put(t.a + t.c[0] * t.c[1] + t.c[2] + (unsigned long long)t.b);
  p.put((p.draw() % 2 ? twice : square)(seed));
  unsigned chosen;
  asm volatile("{ cases: .branchtargets first, second, third; brx.idx %1, cases;"
               "first: mov.u32 %0, 10; bra done; second: mov.u32 %0, 20; bra done; third: mov.u32 "
               "%0, 30; done: }"
               : "=r"(chosen)
               : "r"(seed % 3));
  p.put(chosen);
}

#define ATOMIC(operation, kept)                    \
  *word = p.draw() & (kept);                       \
  asm volatile("atom." operation " %0, [%1], %2;"  \
               : "=r"(old)                         \
               : "l"(word), "r"(p.draw() & (kept)) \
               : "memory");                        \
  p.put(old ^ *(volatile unsigned *)word * 3)

__device__ void atomics(Probe &p, unsigned *word) {
  unsigned old;
  ATOMIC("add.u32", ~0u);
  ATOMIC("min.s32", ~0u);
  ATOMIC("max.u32", ~0u);
  ATOMIC("inc.u32", 7);
  ATOMIC("dec.u32", 7);
  ATOMIC("and.b32", ~0u);
  ATOMIC("or.b32", ~0u);
  ATOMIC("xor.b32", ~0u);
  ATOMIC("exch.b32", ~0u);
  ATOMIC("add.f32", 0xC3FFFFFF);
  ATOMIC("add.f32", 0x80FFFFFF);
  ATOMIC("add.noftz.f16x2", 0xBFFFBFFF);
  ATOMIC("add.noftz.bf16x2", 0xC3FFC3FF);
  *word = p.draw() % 2;
  p.put(atomicCAS(word, p.draw() % 2, 9) + 16 * *(volatile unsigned *)word);
}

extern "C" __global__ void probe(const unsigned *x, unsigned *out) {
  __shared__ unsigned words[256];
  Probe p{x, out};
  spaces(p);
  calls(p);
  atomics(p, &words[threadIdx.x]);
  atomics(p, &out[127 * 1024 + Probe::column()]);
  float4 *sums = (float4 *)&out[120 * 1024] + Probe::column();
  *sums = {1, 2, 3, 4};
  atomicAdd(sums, float4{float(p.draw()), 0.1f, -3, 1e-9f});
  atomicMax((long long *)&out[118 * 1024] + p.draw() % 1024, (long long)(int)p.draw() << 20);
}
