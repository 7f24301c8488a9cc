// A simple file's scan, unstuffed into host memory.
#pragma once

#include <vector>

#include "codecs/jpeg/header.hpp"
#include "core/storage.hpp"

namespace headrace::jpeg {

class HostScan {
 public:
  /// Gives nothing unless the markers are regular. At least `spare` zeros follow the last segment.
  static std::optional<HostScan> read(std::span<const std::uint8_t> file, const Header& header,
                                      std::size_t spare = 0);

  std::span<const std::uint8_t> segment(int index) const;

 private:
  std::shared_ptr<Storage> memory_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace headrace::jpeg
