#include "core/sha256.hpp"

#include <gtest/gtest.h>

#include "core/refuse.hpp"

namespace headrace::testing {
namespace {

// The examples of FIPS 180-2, and nothing.
TEST(Sha256, GivesTheStandardsDigests) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
      {"abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
      {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
       "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"},
      {std::string(1'000'000, 'a'), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"}};
  for (const auto& [text, digest] : cases) {
    const std::vector<std::uint8_t> bytes(text.begin(), text.end());
    for (const bool portable : {false, true}) {
      Sha256 hash(portable);
      hash.add(std::span(bytes).first(bytes.size() / 3));
      hash.add(std::span(bytes).subspan(bytes.size() / 3));
      EXPECT_EQ(fmt::format("{:02x}", fmt::join(hash.finish(), "")), digest);
    }
  }
}

}  // namespace
}  // namespace headrace::testing
