#include "runtime/fallback_decoder.hpp"

#include <atomic>
#include <unordered_map>

#include "codecs/frames.hpp"
#include "core/trace.hpp"
#include "graph/walk.hpp"

namespace headrace {
namespace {

std::atomic<FallbackDecoder> fallback_decoder = nullptr;

// The sources that the fallback decoder has been asked for, and chains that start from its pixels instead.
class Replacements {
 public:
  void ask(FallbackDecoder decoder, const std::vector<Failure>& failures) {
    std::vector<const Source*> asked;
    std::vector<Image> images;
    for (const Failure& failure : failures) {
      if (failure.past_limit || video::image_file_of(*failure.source) == nullptr ||
          !answers_.try_emplace(failure.source, failure.reason).second)
        continue;
      asked.push_back(failure.source);
      images.push_back(from_source(*failure.source, format_of_file(*failure.source)));
    }
    if (asked.empty()) return;
    const TraceRange range("headrace: fallback decoder");
    const std::vector<Decoded> decoded = decoder(images);
    for (std::size_t i = 0; i < asked.size(); ++i) {
      const auto* pixels = std::get_if<Image>(&decoded.at(i));
      if (pixels != nullptr) originals_[node_of(*pixels).source] = asked[i];
      if (pixels == nullptr || (pixels->size() == images[i].size() && pixels->mode() == images[i].mode()))
        answers_.at(asked[i]) = decoded[i];
    }
    list_.clear();
    rebuilt_.clear();
  }

  /// Null for a source that is no file.
  const Decoded* answer_for(const Source* source) const {
    const auto found = answers_.find(source);
    return found != answers_.end() ? &found->second : nullptr;
  }

  /// The file that `source` replaces, or else `source`. Replacements end with this object.
  const Source* original_of(const Source* source) const {
    const auto found = originals_.find(source);
    return found != originals_.end() ? found->second : source;
  }

  /// The same operations on the new pixels, valid until the next ask().
  const Node& rebuild(const Node& root) {
    const int place = list_.add(root);
    for (const Listed& listed : std::span(list_.nodes()).subspan(rebuilt_.size())) {
      if (listed.input < 0) {
        const auto* pixels = std::get_if<Image>(answer_for(listed.node->source));
        rebuilt_.push_back(pixels != nullptr ? *pixels : borrowed(*listed.node));
      } else {
        const auto other = listed.other >= 0 ? std::optional(rebuilt_[listed.other]) : std::nullopt;
        rebuilt_.push_back(record(rebuilt_[listed.input], listed.node->op, other));
      }
    }
    return node_of(rebuilt_[place]);
  }

 private:
  std::unordered_map<const Source*, Decoded> answers_;
  std::unordered_map<const Source*, const Source*> originals_;
  NodeList list_;
  /// One for each node of the list.
  std::vector<Image> rebuilt_;
};

}  // namespace

void set_fallback_decoder(FallbackDecoder decoder) { fallback_decoder = decoder; }

std::vector<Failure> submit_with_fallback_decoder(std::span<const Output> outputs, const Storages& writes,
                                                  const Device& device, const Stream& stream) {
  std::vector<Failure> failures = submit(outputs, writes, device, stream);
  const FallbackDecoder decoder = fallback_decoder;
  if (decoder == nullptr) return failures;
  Replacements replacements;
  std::vector<Failure> lasting;
  // An output reports one source at a time, so a mix of two refused files takes two rounds.
  while (!failures.empty()) {
    replacements.ask(decoder, failures);
    std::vector<Output> again;
    for (Failure& failure : failures) {
      const Decoded* answer = failure.past_limit ? nullptr : replacements.answer_for(failure.source);
      if (std::get_if<Image>(answer) != nullptr) {
        Output& output = again.emplace_back(outputs[failure.result]);
        output.node = &replacements.rebuild(*output.node);
        continue;
      }
      if (const auto* reason = std::get_if<std::string>(answer)) failure.reason = *reason;
      failure.source = replacements.original_of(failure.source);
      lasting.push_back(std::move(failure));
    }
    failures = again.empty() ? std::vector<Failure>() : submit(again, writes, device, stream);
  }
  std::ranges::sort(lasting, {}, &Failure::result);
  return lasting;
}

}  // namespace headrace
