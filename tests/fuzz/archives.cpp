// The members that a tar archive lists lie within it.
#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "codecs/tar.hpp"
#include "target.hpp"

namespace headrace::fuzz {
namespace {

// Otherwise no change to a header would get past its checksum.
void mend_checksums(std::vector<std::uint8_t>& archive) {
  constexpr std::size_t kBlock = 512;
  for (std::size_t at = 0; at + kBlock <= archive.size(); at += kBlock) {
    std::uint8_t* checksum = &archive[at + 148];
    if (checksum[7] != ' ') continue;
    std::fill_n(checksum, 8, ' ');
    const unsigned sum = std::accumulate(&archive[at], &archive[at] + kBlock, 0U);
    std::snprintf(reinterpret_cast<char*>(checksum), 7, "%06o", sum);
  }
}

}  // namespace

void try_file(File file) {
  static const int kDescriptor = memfd_create("archive", 0);
  std::vector<std::uint8_t> archive(file.begin(), file.end());
  mend_checksums(archive);
  require(ftruncate(kDescriptor, 0) == 0 && pwrite(kDescriptor, archive.data(), archive.size(), 0) >= 0,
          "the archive can be written");
  for (const TarMember& member : list_tar("/proc/self/fd/" + std::to_string(kDescriptor)).members) {
    require(member.size >= 0 && (member.offset < 0 || member.offset + member.size <= std::ssize(archive)),
            "a member lies in the archive");
  }
}

}  // namespace headrace::fuzz
