// JPEG's markers, and the searches among them that must also cope with a damaged file.
#pragma once

#include <cstdint>
#include <span>

#include "codecs/metadata.hpp"

namespace headrace::jpeg {

constexpr std::uint8_t kBaseline = 0xC0;
constexpr std::uint8_t kExtended = 0xC1;
constexpr std::uint8_t kProgressive = 0xC2;
constexpr std::uint8_t kHuffmanTables = 0xC4;
constexpr std::uint8_t kArithmetic = 0xC9;
constexpr std::uint8_t kArithmeticProgressive = 0xCA;
constexpr std::uint8_t kArithmeticConditions = 0xCC;
constexpr std::uint8_t kFirstRestart = 0xD0;
constexpr std::uint8_t kStartOfImage = 0xD8;
constexpr std::uint8_t kEndOfImage = 0xD9;
constexpr std::uint8_t kStartOfScan = 0xDA;
constexpr std::uint8_t kQuantisationTables = 0xDB;
constexpr std::uint8_t kRestartInterval = 0xDD;
constexpr std::uint8_t kJfif = 0xE0;
constexpr std::uint8_t kExifOrXmp = 0xE1;
constexpr std::uint8_t kAdobe = 0xEE;
constexpr std::uint8_t kLastApplication = 0xEF;
constexpr std::uint8_t kComment = 0xFE;

constexpr bool is_restart(std::uint8_t marker) { return (marker & ~7) == kFirstRestart; }

/// Throws BadFile if `file` is a JPEG of any kind, however damaged, with more scans than the limit.
void check_scans(std::span<const std::uint8_t> file);

Metadata read_metadata(std::span<const std::uint8_t> file);

}  // namespace headrace::jpeg
