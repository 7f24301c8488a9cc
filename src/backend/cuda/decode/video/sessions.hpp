// One context's pool of NVDEC decoders. Making one takes about ten times as long as changing its size.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "backend/cuda/decode/video/nvcuvid.hpp"
#include "backend/cuda/driver/handles.hpp"
#include "headrace/geometry.hpp"

namespace headrace::cuda {

/// Why a run of packets is left to the host.
class NotOnNvdec : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws NotOnNvdec if the driver has no such library.
const nvcuvid::Library& nvdec();
/// Throws NotOnNvdec unless `result` is success. `action` completes "cannot".
void check_nvdec(CUresult result, const char* action);
/// Adds to a count of video_counts().
void count_video(const std::string& what);

/// An NVDEC decoder, and the stream on which its frames are read. The context must be current, also to
/// destroy it.
class Session {
 public:
  /// Surfaces hold decoded frames, of the coded size.
  struct Shape {
    nvcuvid::Codec codec;
    Size size;
    int surfaces;
  };

  Session(const Shape& shape, const Shape& most, std::shared_ptr<CUstream_st> stream);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  void* handle() const { return handle_; }
  CUstream stream() const { return stream_.get(); }
  const Shape& shape() const { return shape_; }
  bool is_reconfigured() const { return is_reconfigured_; }

  bool is(const Shape& shape) const { return holds(shape) && shape.size == shape_.size; }
  bool holds(const Shape& shape) const;
  void resize(Size size);

 private:
  Shape shape_;
  Size most_;
  bool is_reconfigured_ = false;
  std::shared_ptr<CUstream_st> stream_;
  void* handle_ = nullptr;
};

/// Any thread may call it, with the context current. All methods may throw NotOnNvdec.
class SessionPool {
 public:
  /// What the GPU can decode of this codec in 8-bit 4:2:0. Asking is slow, so the answer is kept.
  nvcuvid::Caps caps(nvcuvid::Codec codec);

  /// Prefers an idle session of this shape, then a new one while there are fewer than `limit`, and then the
  /// longest idle one that is large enough.
  std::shared_ptr<Session> take(const Session::Shape& shape, std::size_t limit);
  /// A session that is dropped instead is destroyed.
  void give_back(std::shared_ptr<Session> session);
  void release_idle();

 private:
  Session::Shape room_for(const Session::Shape& shape, const nvcuvid::Caps& caps);

  std::mutex mutex_;
  std::map<nvcuvid::Codec, nvcuvid::Caps> caps_;
  /// The largest sides that each codec's frames have had.
  std::map<nvcuvid::Codec, Size> largest_;
  /// The longest idle comes first.
  std::list<std::shared_ptr<Session>> idle_;
  std::atomic<std::size_t> alive_ = 0;
  Recycler<CUstream_st> streams_;
};

}  // namespace headrace::cuda
