#include "codecs/tar.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <utility>

#include "codecs/bytes.hpp"
#include "codecs/files.hpp"
#include "core/errors.hpp"
#include "core/portable.hpp"
#include "core/thread_pool.hpp"

namespace headrace {
namespace {

constexpr std::int64_t kTarBlock = 512;
constexpr std::size_t kLongestTarName = 100;
// Far more than any name or list of attributes has.
constexpr std::int64_t kLongestExtension = 1 << 20;

std::string_view before_nul(std::string_view field) { return field.substr(0, field.find('\0')); }

int sum_of_bytes(std::string_view bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), 0,
                         [](int total, unsigned char byte) { return total + byte; });
}

// -1 for text that is no such number.
std::int64_t parsed_number(std::string_view digits, int base) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return error == std::errc{} && end == digits.data() + digits.size() ? value : -1;
}

// Octal between spaces or, for a size of 8 GiB or more, binary.
std::int64_t header_number(std::string_view field) {
  if (field.front() == '\x80') return static_cast<std::int64_t>(number_at(field, 1, field.size() - 1));
  field = before_nul(field);
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  return field.empty() ? 0 : parsed_number(field.substr(0, field.find(' ')), 8);
}

struct TarHeader {
  std::string_view block;

  char type() const { return block[156]; }
  std::int64_t size() const { return header_number(block.substr(124, 12)); }
  std::string_view target() const { return before_nul(block.substr(157, 100)); }

  std::string name() const {
    const std::string_view folder =
        before_nul(block.substr(257, 6)) == "ustar" ? before_nul(block.substr(345, 155)) : "";
    return std::string(folder).append(folder.empty() ? "" : "/").append(before_nul(block.substr(0, 100)));
  }

  // The checksum counts its own field as spaces.
  bool is_valid() const {
    const std::string_view checksum = block.substr(148, 8);
    return header_number(checksum) == sum_of_bytes(block) - sum_of_bytes(checksum) + 8 * ' ' && size() >= 0;
  }
};

// What earlier entries say of the next member.
struct TarExtensions {
  std::optional<std::string> name;
  std::optional<std::string> target;
  std::optional<std::int64_t> size;
  bool sparse = false;

  // Each of pax's records is "LENGTH KEY=VALUE\n".
  bool read_pax(std::string_view records) {
    while (!records.empty()) {
      const std::size_t space = records.find(' ');
      const std::size_t equals = records.find('=');
      const auto length = static_cast<std::size_t>(parsed_number(records.substr(0, space), 10));
      if (length > records.size() || space > equals || equals >= length || equals + 2 > length) return false;
      const std::string_view key = records.substr(space + 1, equals - space - 1);
      const std::string_view value = records.substr(equals + 1, length - equals - 2);
      if ((key == "path" && !sparse) || key == "GNU.sparse.name") name = value;
      if (key == "linkpath") target = value;
      if (key == "size") size = parsed_number(value, 10);
      sparse |= key.starts_with("GNU.sparse.");
      records.remove_prefix(length);
    }
    return size.value_or(0) >= 0;
  }
};

class TarReader {
 public:
  explicit TarReader(const std::filesystem::path& path) : file_(path), end_(file_.size()) {}

  // Throws BadFile after adding the members that come before the damage.
  void list(std::vector<TarMember>& members) {
    for (;;) {
      stop_if_dropped();
      const std::int64_t start = at_;
      const std::string block = take(kTarBlock);
      // Zeros end an archive, but several may have been joined.
      if (block.find_first_not_of('\0') == std::string::npos) {
        if (at_ + kTarBlock > end_) return;
        continue;
      }
      const TarHeader header{block};
      if (!header.is_valid() || !read_entry(header, members))
        refuse<BadFile>("the archive has no valid header at byte {}", start);
    }
  }

 private:
  bool read_entry(const TarHeader& header, std::vector<TarMember>& members) {
    const char type = header.type();
    if (std::string_view("xXgLK").find(type) != std::string_view::npos) {
      if (header.size() > kLongestExtension) return false;
      const std::string text = take(header.size());
      if (type == 'L') next_.name = before_nul(text);
      if (type == 'K') next_.target = before_nul(text);
      return (type != 'x' && type != 'X') || next_.read_pax(text);
    }
    // GNU's map of a sparse file may go on in further blocks.
    for (bool more = type == 'S' && header.block[482] != 0; more;) more = take(kTarBlock)[504] != 0;

    const TarExtensions own = std::exchange(next_, {});
    const bool has_data = type < '1' || type > '6';
    const bool is_file = (type == '0' || type == '\0' || type == '7') && !own.sparse;
    TarMember member{own.name.value_or(header.name()), is_file ? at_ : -1,
                     has_data ? own.size.value_or(header.size()) : 0};
    skip(member.size);
    if (type == '1') {
      for (; indexed_ < members.size(); ++indexed_) by_name_[members[indexed_].name] = indexed_;
      const auto target = by_name_.find(own.target.value_or(std::string(header.target())));
      if (target != by_name_.end())
        member = {member.name, members[target->second].offset, members[target->second].size};
    }
    if (type != '5' && !member.name.ends_with('/')) members.push_back(std::move(member));
    return true;
  }

  void skip(std::int64_t size) {
    if (size > end_ - at_) refuse<BadFile>("the archive is cut short at byte {}", end_);
    at_ += round_up(size, kTarBlock);
  }

  std::string take(std::int64_t size) {
    const std::int64_t start = at_;
    skip(size);
    std::string text(size, '\0');
    file_.read(start, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
    return text;
  }

  OpenFile file_;
  std::int64_t end_;
  std::int64_t at_ = 0;
  TarExtensions next_;
  /// The places of the first `indexed_` members. It is filled only when a hard link needs it.
  std::unordered_map<std::string, std::size_t> by_name_;
  std::size_t indexed_ = 0;
};

std::string header_block(std::string_view name, std::uint64_t size, char type) {
  using namespace std::string_view_literals;
  std::string block(kTarBlock, '\0');
  const auto put = [&](std::size_t at, std::string_view text) { text.copy(&block[at], text.size()); };
  const auto put_digits = [&](std::size_t at, std::size_t count, std::uint64_t value, int bits, char zero) {
    for (; count > 0; value >>= bits) block[at + --count] = static_cast<char>(zero + value % (1U << bits));
  };
  put(0, name.substr(0, kLongestTarName));
  // The mode, the owner, the group, the size, the time, and the checksum as it counts itself.
  put(100,
      "0000644\0"
      "0000000\0"
      "0000000\0"
      "\x80\0\0\0\0\0\0\0\0\0\0\0"
      "00000000000\0"
      "        "sv);
  size >> 33 == 0 ? put_digits(124, 11, size, 3, '0') : put_digits(128, 8, size, 8, '\0');
  block[156] = type;
  put(257, "ustar  ");
  put_digits(148, 6, sum_of_bytes(block), 3, '0');
  block[154] = '\0';
  return block;
}

}  // namespace

std::string tar_header(std::string_view name, std::uint64_t size) {
  std::string header;
  if (name.size() > kLongestTarName)
    header = header_block("././@LongLink", name.size() + 1, 'L')
                 .append(name)
                 .append(1, '\0')
                 .append(tar_padding(name.size() + 1));
  return header + header_block(name, size, '0');
}

std::string_view tar_padding(std::uint64_t size) {
  static constexpr char kZeros[kTarBlock] = {};
  return {kZeros, round_up<std::uint64_t>(size, kTarBlock) - size};
}

TarListing list_tar(const std::filesystem::path& path) {
  TarListing listing;
  try {
    TarReader(path).list(listing.members);
  } catch (const BadFile& error) {
    listing.damage = error.what();
  }
  return listing;
}

}  // namespace headrace
