// Writing a file of `headrace run` in few calls, since each call has to wait for Python's lock again.
#include <fcntl.h>
#include <nanobind/stl/vector.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>

#include "bindings/digest.hpp"
#include "codecs/tar.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using Chunks = std::vector<std::string_view>;

class NewFile {
 public:
  explicit NewFile(nb::handle path) : path_(from_text(path)) {}
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void add_members(nb::handle names, const std::vector<nb::bytes>& contents) {
    std::vector<std::string> headers;
    for (const nb::handle name : names) headers.push_back(from_text(name));
    const GilReleased released;
    Chunks chunks;
    for (std::size_t i = 0; i < headers.size(); ++i) {
      const std::string_view data(contents.at(i).c_str(), contents[i].size());
      headers[i] = tar_header(headers[i], data.size());
      chunks.insert(chunks.end(), {headers[i], data, tar_padding(data.size())});
    }
    write(chunks);
  }

  nb::bytes finish(const nb::bytes& data) {
    const Chunks last = {{data.c_str(), data.size()}};
    return to_bytes(without_gil([&] {
      write(last);
      if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail();
      return digest_.value();
    }));
  }

 private:
  [[noreturn]] void fail() const {
    throw std::filesystem::filesystem_error("cannot write", path_, {errno, std::generic_category()});
  }

  // The system may take less than it is given. It then says why at the next call.
  void write(const Chunks& chunks) {
    if (descriptor_ < 0) descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail();
    std::vector<iovec> all;
    all.reserve(chunks.size());
    for (const std::string_view chunk : chunks) {
      digest_.add(chunk);
      all.push_back({const_cast<char*>(chunk.data()), chunk.size()});
    }
    for (std::span<iovec> left = all; !left.empty();) {
      const ssize_t count =
          writev(descriptor_, left.data(), static_cast<int>(std::min<std::size_t>(left.size(), IOV_MAX)));
      if (count < 0 && errno != EINTR) fail();
      auto taken = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
      for (; !left.empty() && taken >= left[0].iov_len; left = left.subspan(1)) taken -= left[0].iov_len;
      if (taken > 0) left[0] = {static_cast<char*>(left[0].iov_base) + taken, left[0].iov_len - taken};
    }
  }

  std::filesystem::path path_;
  int descriptor_ = -1;
  Digest digest_;
};

}  // namespace

void bind_new_file(nb::module_& module) {
  nb::class_<NewFile>(
      module, "NewFile",
      "A file that the first write creates, for one thread at a time. Failures raise OSError.")
      .def(nb::init<nb::handle>(), "path"_a)
      .def("add_members", &NewFile::add_members, "names"_a, "contents"_a, "Appends them as in a tar archive.")
      .def("finish", &NewFile::finish, "data"_a,
           "Appends the last bytes. Returns the file's digest once it is on the disk.");
}

}  // namespace headrace::bindings
