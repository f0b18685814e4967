// Compiled before every CUDA source. It lets the compiler itself describe a kernel's parameters,
// as a table that kwb reads back from the PTX. The numbers are those of ParameterKind and Dtype.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace kwb_reflect {

enum : unsigned short { BYTES, POINTER, BOOL, SCALAR };
enum : unsigned short { F64, F32, F16, BF16, E4M3, E5M2, I64 = 8, U64 = 12, NONE = 255 };

template <unsigned short Kind, unsigned short Dtype>
struct Is {
  enum : unsigned short { kind = Kind, dtype = Dtype };  // a static member would become a global
};

template <class T>
using Integer =
    Is<SCALAR, (T(-1) < T(1) ? I64 : U64) + (sizeof(T) < 8) + (sizeof(T) < 4) + (sizeof(T) < 2)>;

// clang-format off
template <class T, bool IsEnum = __is_enum(T)> struct Type : Is<BYTES, NONE> {};
template <class T> struct Type<T, true> : Type<__underlying_type(T)> {};
template <class T> struct Type<const T, false> : Type<T> {};
template <class T> struct Type<T*, false> : Is<POINTER, Type<T>::dtype> {};
template <class T> struct Type<T* __restrict__, false> : Type<T*> {};
template <> struct Type<bool> : Is<BOOL, NONE> {};
template <> struct Type<double> : Is<SCALAR, F64> {};
template <> struct Type<float> : Is<SCALAR, F32> {};
template <> struct Type<__half> : Is<SCALAR, F16> {};
template <> struct Type<__nv_bfloat16> : Is<SCALAR, BF16> {};
template <> struct Type<__nv_fp8_e4m3> : Is<SCALAR, E4M3> {};
template <> struct Type<__nv_fp8_e5m2> : Is<SCALAR, E5M2> {};
template <> struct Type<char> : Integer<char> {};
template <> struct Type<signed char> : Integer<signed char> {};
template <> struct Type<short> : Integer<short> {};
template <> struct Type<int> : Integer<int> {};
template <> struct Type<long> : Integer<long> {};
template <> struct Type<long long> : Integer<long long> {};
template <> struct Type<unsigned char> : Integer<unsigned char> {};
template <> struct Type<unsigned short> : Integer<unsigned short> {};
template <> struct Type<unsigned> : Integer<unsigned> {};
template <> struct Type<unsigned long> : Integer<unsigned long> {};
template <> struct Type<unsigned long long> : Integer<unsigned long long> {};
// clang-format on

struct Parameter {
  unsigned short kind, dtype, size, alignment;
};

template <class... Types>
struct Signature {
  unsigned short count = sizeof...(Types);
  Parameter parameters[sizeof...(Types) + 1] = {
      {Type<Types>::kind, Type<Types>::dtype, sizeof(Types), alignof(Types)}...};
};

template <class... Types>
__host__ __device__ Signature<Types...> signature_of(void (*)(Types...));

struct alignas(128) Map {
  unsigned long long words[16];
};

// As a parameter an array would decay, so it goes in a struct.
template <class T>
struct Passed {
  using Value = T;
};

template <class T, decltype(sizeof 0) Count>
struct Passed<T[Count]> {
  struct Value {
    T items[Count];
  };
};

// For a plan's values that a kernel wants in memory.
template <class T>
__global__ void store(typename Passed<T>::Value value, void *to) {
  *static_cast<decltype(value) *>(to) = value;
}

}  // namespace kwb_reflect
