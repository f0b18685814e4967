// The reference for conv2d, in f64: a product whose a is gathered from the image.
#include "../gemm/reference.cuh"

struct Geometry {
  int height, width, channels, filter_width, stride, padding, dilation, out_height, out_width;
};

extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const cfg::dtype *x, const cfg::dtype *w, double *y, double *bound, Geometry shape,
              long long pixels, long long filters, long long terms) {
  const auto read_x = [&](int pixel, int term) {
    const int line = pixel / shape.out_width, tap = term / shape.channels;
    const long long image = line / shape.out_height;
    const int row = line % shape.out_height * shape.stride - shape.padding +
                    tap / shape.filter_width * shape.dilation;
    const int column = pixel % shape.out_width * shape.stride - shape.padding +
                       tap % shape.filter_width * shape.dilation;
    if (row < 0 || row >= shape.height || column < 0 || column >= shape.width) return 0.0f;
    const long long place = (image * shape.height + row) * shape.width + column;
    return float(x[place * shape.channels + term % shape.channels]);
  };
  const auto read_w = [&](long long filter, long long term) {
    return float(w[filter * terms + term]);
  };
  const auto write = [&](long long pixel, long long filter, Product product) {
    y[pixel * filters + filter] = product.sum;
    bound[pixel * filters + filter] = product.bound(terms);
  };
  multiply_square(blockIdx.x, pixels, filters, terms, read_x, read_w, write);
}
