#include "codecs/formats.hpp"

// Each name is a folder beside this file, which defines `file_format()` in a namespace of that name. Video,
// whose frames are not opened as files, comes last.
#define HEADRACE_FILE_FORMATS(X) X(jpeg) X(png) X(webp) X(video)

namespace headrace {

#define HEADRACE_DECLARE_FORMAT(folder) \
  namespace folder {                    \
  const FileFormat& file_format();      \
  }
HEADRACE_FILE_FORMATS(HEADRACE_DECLARE_FORMAT)

#define HEADRACE_LIST_FORMAT(folder) folder::file_format,
constexpr std::array kFileFormats = {HEADRACE_FILE_FORMATS(HEADRACE_LIST_FORMAT)};

const FileFormat* find_file_format(std::string_view start) {
  for (const auto format : kFileFormats) {
    if (format().has_signature(start)) return &format();
  }
  return nullptr;
}

int number_of(const FileFormat& format) {
  int number = 0;
  while (&file_format_at(number) != &format) ++number;
  return number;
}

const FileFormat& file_format_at(int number) { return kFileFormats.at(number)(); }

std::string file_format_names() {
  std::string names;
  constexpr std::size_t kImageFormats = kFileFormats.size() - 1;
  for (std::size_t i = 0; i < kImageFormats; ++i) {
    if (i > 0) names += i + 1 < kImageFormats ? ", " : " or ";
    names += kFileFormats[i]().name();
  }
  return names;
}

}  // namespace headrace
