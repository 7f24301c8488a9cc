#include "backend/cuda/decode/decoders.hpp"

#include <algorithm>
#include <atomic>

#include "backend/cuda/cuda.hpp"
#include "backend/cuda/memory/lanes.hpp"

// Each name is a folder beside this file, which defines NAME_decoder(). The host's comes last.
#define HEADRACE_DECODERS(X) X(jpeg) X(progressive) X(png) X(video) X(host)

namespace headrace::cuda {

#define HEADRACE_DECLARE_DECODER(folder) const DecoderType& folder##_decoder();
HEADRACE_DECODERS(HEADRACE_DECLARE_DECODER)

namespace {

#define HEADRACE_LIST_DECODER(folder) folder##_decoder,
constexpr std::array kDecoderTypes = {HEADRACE_DECODERS(HEADRACE_LIST_DECODER)};
#define HEADRACE_NAME_DECODER(folder) #folder,
constexpr std::array kDecoderNames = {HEADRACE_DECODERS(HEADRACE_NAME_DECODER)};

constinit std::atomic<Routing> chosen_routing = Routing::ByCost;
constinit std::array<std::atomic<std::uint64_t>, kDecoderTypes.size()> load_counts{};

std::size_t first_to_take(const Source& source) {
  std::size_t index = 0;
  while (!kDecoderTypes[index]().takes(source)) ++index;
  return index;
}

}  // namespace

bool needs_host_decoder(const Source& source) {
  if (source.encoded() == nullptr) return false;
  const std::size_t decoder = first_to_take(source);
  return decoder == kDecoderTypes.size() - 1 || Decoders::is_optional(decoder) ||
         kDecoderTypes[decoder] == video_decoder;
}

void set_routing(Routing wanted) { chosen_routing = wanted; }

Routing routing() { return chosen_routing; }

std::map<std::string, std::uint64_t> decoded_loads() {
  std::map<std::string, std::uint64_t> counts;
  for (std::size_t i = 0; i < kDecoderNames.size(); ++i) counts[kDecoderNames[i]] = load_counts[i];
  return counts;
}

Decoders::Decoders(int ordinal) {
  for (const auto type : kDecoderTypes)
    item_bytes_ = std::max(item_bytes_, decoders_.emplace_back(type().make(ordinal))->item_bytes());
}

// For an empty region there is nothing to launch, but the host still checks the file for damage.
std::size_t Decoders::choose(const Stage& load) const {
  if (is_empty(load.region)) return host();
  const std::size_t decoder = first_to_take(source_of(load));
  return is_optional(decoder) && !std::get<LoadWork>(load.work).moved_to_gpu ? host() : decoder;
}

bool Decoders::is_optional(std::size_t decoder) { return kDecoderTypes[decoder]().cost != nullptr; }

bool Decoders::may_give_up(std::size_t decoder) { return kDecoderTypes[decoder]().may_give_up; }

bool Decoders::runs_last(const Source& source) {
  return needs_host_decoder(source) && may_give_up(first_to_take(source));
}

bool Decoders::choose_routes(Plan& plan) {
  const Routing rule = routing();
  std::vector<LoadWork*> loads;
  std::vector<Cost> costs;
  for (Stage& stage : plan.stages) {
    auto* load = std::get_if<LoadWork>(&stage.work);
    if (load == nullptr || is_empty(stage.region)) continue;
    const auto cost = kDecoderTypes[first_to_take(*load->source)]().cost;
    if (cost == nullptr) continue;
    loads.push_back(load);
    costs.push_back(rule == Routing::ByCost ? cost(stage) : Cost{1, 0, 0});
  }
  if (loads.empty() || rule == Routing::Host) return false;
  const std::vector<std::size_t> moved = sooner_on_gpu(costs, static_cast<double>(get(Setting::Threads)));
  for (const std::size_t index : moved) loads[index]->moved_to_gpu = true;
  return !moved.empty();
}

void Decoders::count(std::span<const Load> loads) {
  std::array<std::uint64_t, kDecoderTypes.size()> counts{};
  for (const Load& load : loads) counts[load.decoder] += load.refusal ? 0 : 1;
  for (std::size_t i = 0; i < counts.size(); ++i) load_counts[i] += counts[i];
}

// A refused load needs room for its pixels instead. That is rare, so this only makes sure that a part of
// nothing but refused loads stays within the whole scratch limit.
std::size_t Decoders::scratch_bytes(const Stage& load) const {
  return std::max(decoders_[choose(load)]->scratch_bytes(load),
                  decoders_.back()->scratch_bytes(load) / kPartsInScratch);
}

std::size_t Decoders::part_overhead() const {
  std::size_t bytes = 0;
  for (const auto& decoder : decoders_) bytes += decoder->part_overhead();
  return bytes;
}

std::unique_ptr<EarlyStaging> Decoders::start_on(std::span<const Source* const> sources,
                                                 StagingPool& pool) const {
  std::array<std::vector<const Source*>, kDecoderTypes.size()> taken;
  taken.front().reserve(sources.size());
  for (const Source* source : sources) taken[first_to_take(*source)].push_back(source);
  auto early = std::make_unique<EarlyStaging>();
  for (std::size_t i = 0; i < size(); ++i) {
    const auto memory = [&]() -> PinnedBuffer& {
      if (!early->staging) early->staging = pool.take();
      return early->staging->for_job[i];
    };
    early->head_starts.push_back(taken[i].empty() ? nullptr : decoders_[i]->start_on(taken[i], memory));
  }
  if (!early->staging) return nullptr;
  for (std::size_t i = 0; i < size(); ++i) {
    if (!early->head_starts[i]) early->staging->for_job[i].pass();
  }
  return early;
}

}  // namespace headrace::cuda
