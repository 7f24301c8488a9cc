// The errors of the library. A bad argument raises std::invalid_argument.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace headrace {

/// A file that cannot be decoded.
class DecodeError : public std::runtime_error {
 public:
  DecodeError(std::string source, std::string reason, std::int64_t index = -1);

  /// The file's path, or a description of its bytes.
  const std::string& source() const noexcept { return source_; }
  const std::string& reason() const noexcept { return reason_; }
  /// The image's position in its flattened batch, or -1 outside a batch.
  std::int64_t index() const noexcept { return index_; }

 private:
  std::string source_;
  std::string reason_;
  std::int64_t index_;
};

/// A GPU that is missing, unusable, or not the one that a stream or tensor belongs to.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device has no memory left. Later calls work again once some is free.
class OutOfMemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace headrace
