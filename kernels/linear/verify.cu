// The verifier of the op quantize, for the one format that linear has.
namespace cfg {
enum class format_t { fp8_1x128, mxfp8, mxfp4, nvfp4 };
enum class scale_rounding_t { up };
constexpr auto format = format_t::fp8_1x128;
constexpr auto scale_rounding = scale_rounding_t::up;
constexpr int block_size = 128;
}  // namespace cfg

#include "../quantize/verify.cu"
