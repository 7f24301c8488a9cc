#include "graph/serialise.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "graph/record_torch.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

Bytes packed(const Batch& batch) {
  const Packed writer(batch);
  Bytes bytes(writer.size());
  writer.write(bytes);
  return bytes;
}

/// Two clips, with each kind of source, most operations, and shared nodes.
Batch mixed_batch() {
  const Image photo =
      Image::from_bytes(encode_jpeg(noise_picture({24, 16}), {.optimised = true}), nullptr, "a.jpg");
  const Image small = photo.crop({-2, 3, 20, 10}).resize({7, 5}, Resampling::Lanczos);
  const Image floats = multiply(cast(small.transpose(Transpose::Rotate90), DType::Float32), 0.5F);
  return {{small.convert(Mode::L), normalize(floats, std::array{1.F}, std::array{2.F}),
           noise_picture({3, 2}, 4).image().resize({2, 2}), stand_in("b.jpg", "it is empty")},
          {2, 2}};
}

std::vector<Tensor> on_cpu(const Batch& batch) {
  return compute(batch, {.device = Device::cpu(), .on_error = OnError::Zeros});
}

TEST(Serialise, KeepsPixelsNestingAndErrors) {
  const Batch batch = mixed_batch();
  const Batch back = unpack(copy_of(packed(batch)));
  EXPECT_EQ(back.shape(), batch.shape());
  EXPECT_EQ(packed(back), packed(batch));
  const std::vector<Tensor> before = on_cpu(batch);
  const std::vector<Tensor> after = on_cpu(back);
  ASSERT_EQ(after.size(), 4U);
  for (std::size_t i = 0; i < after.size(); ++i) {
    EXPECT_EQ(after[i].shape(), before[i].shape());
    EXPECT_EQ(bytes_on_host(after[i]), bytes_on_host(before[i]));
  }
  EXPECT_EQ(after[3].failures().at(0).source(), "b.jpg");
  EXPECT_EQ(after[3].failures().at(0).reason(), "it is empty");
}

TEST(Serialise, KeepsASharedSourceShared) {
  const Batch back = unpack(copy_of(packed(mixed_batch())));
  EXPECT_EQ(node_of(back.images()[0]).source, node_of(back.images()[1]).source);
}

TEST(Serialise, RefusesCutBytes) {
  const Bytes bytes = packed(mixed_batch());
  // Only the padding after the last blob may be missing.
  for (std::size_t length = 0; length + 16 <= bytes.size(); ++length)
    ASSERT_THROW(unpack(copy_of(std::span(bytes).first(length))), std::invalid_argument) << length;
}

/// Too slow to compute thousands of times.
bool is_large(const Image& image) {
  for (const Node* node = &node_of(image); node != nullptr; node = node->input) {
    if (std::max(node->format.size.width, node->format.size.height) > 200) return true;
  }
  return false;
}

TEST(Serialise, RefusesDamagedBytesOrMakesImagesOfThem) {
  const Bytes good = packed(mixed_batch());
  int refused = 0;
  int accepted = 0;
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (const std::uint8_t flip : {0x01, 0x80, 0xFF}) {
      Bytes bytes = good;
      bytes[at] ^= flip;
      try {
        std::vector<Image> images = unpack(copy_of(bytes)).images();
        std::erase_if(images, is_large);
        accepted += on_cpu(Batch(images)).size() == 3 ? 1 : 0;
      } catch (const std::invalid_argument&) {
        ++refused;
      } catch (const DecodeError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 300);
  EXPECT_GT(accepted, 300);
}

}  // namespace
}  // namespace headrace::testing
