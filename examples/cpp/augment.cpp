// Decodes and augments image files into one training batch, on the device that you name.
//
//   augment cuda:0 photos/*.jpg
#include <exception>
#include <filesystem>
#include <headrace/stack.hpp>
#include <headrace/transforms.hpp>
#include <iostream>
#include <numeric>
#include <vector>

namespace hr = headrace;
namespace T = headrace::transforms;

namespace {

hr::Tensor augment(const std::vector<std::filesystem::path>& files, const hr::Device& device) {
  const T::Transform recipe = T::compose({
      T::random_resized_crop({224, 224}),
      T::random_horizontal_flip(),
      T::to_tensor(),
      T::normalize({0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}),
  });
  // The recipe only records operations. `stack` decodes the files and computes the pixels.
  return hr::stack(recipe(hr::Batch::open(files), /*seed=*/0), {.device = device});
}

void describe(const hr::Tensor& batch) {
  const hr::Shape& shape = batch.shape();
  std::cout << shape[0] << 'x' << shape[1] << 'x' << shape[2] << 'x' << shape[3] << " on "
            << batch.device().str() << '\n';

  const hr::Tensor on_host = batch.to(hr::Device::cpu());
  const auto count = shape[1] * shape[2] * shape[3];
  for (int index = 0; index < shape[0]; ++index) {
    const float* values = static_cast<const float*>(on_host.data()) + index * count;
    const double sum = std::accumulate(values, values + count, 0.0);
    std::cout << "image " << index << ": mean " << sum / static_cast<double>(count) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: augment DEVICE FILE...\nDEVICE is cpu, cuda:0, cuda:1 and so on.\n";
    return 2;
  }
  try {
    describe(augment({argv + 2, argv + argc}, hr::Device::parse(argv[1])));
  } catch (const std::exception& error) {
    std::cerr << "augment: " << error.what() << '\n';
    return 1;
  }
}
