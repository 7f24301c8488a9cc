// Making outputs again whose files our decoders refused, with pixels from another decoder.
#pragma once

#include <variant>

#include "runtime/submit.hpp"

namespace headrace {

/// A file's pixels as an image on the host, or why there are none.
using Decoded = std::variant<Image, std::string>;

/// Decodes the files of some source images. It runs on the thread that asked for pixels, and must keep to the
/// limits in the settings itself.
using FallbackDecoder = std::vector<Decoded> (*)(const std::vector<Image>& sources);

/// For the whole process. At first there is none.
void set_fallback_decoder(FallbackDecoder decoder);

/// Like submit(), but only what the fallback decoder refuses too is a failure. Each output's `result` is its
/// index.
std::vector<Failure> submit_with_fallback_decoder(std::span<const Output> outputs, const Storages& writes,
                                                  const Device& device, const Stream& stream);

}  // namespace headrace
