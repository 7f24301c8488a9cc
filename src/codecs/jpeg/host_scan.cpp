#include "codecs/jpeg/host_scan.hpp"

#include <algorithm>

#include "codecs/jpeg/scan.hpp"

namespace headrace::jpeg {

std::optional<HostScan> HostScan::read(std::span<const std::uint8_t> file, const Header& header,
                                       std::size_t spare) {
  const auto stuffed = file.subspan(header.scan);
  const auto segments = static_cast<std::size_t>(header.segment_count());
  if (!header.segments_fit(file.size())) return {};
  HostScan scan;
  scan.ends_.resize(segments);
  scan.memory_ = allocate_on_host(unstuffed_capacity(stuffed.size(), segments) + spare);
  auto* data = pointer_to<std::uint8_t>(scan.memory_->address());
  const std::optional<std::size_t> written = unstuff(stuffed, data, scan.ends_);
  if (!written) return {};
  std::fill_n(data + *written, spare, 0);
  return scan;
}

std::span<const std::uint8_t> HostScan::segment(int index) const {
  const auto* data = pointer_to<const std::uint8_t>(memory_->address());
  return {data + (index == 0 ? 0 : round_up(ends_[index - 1], 4U)), data + ends_[index]};
}

}  // namespace headrace::jpeg
