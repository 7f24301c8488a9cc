// Which GPUs this process sees, found without starting CUDA in it.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <sstream>

#include "backend/cuda/cuda.hpp"
#include "backend/cuda/driver/driver.hpp"
#include "core/environment.hpp"
#include "core/process.hpp"
#include "core/subprocess.hpp"

namespace headrace::cuda {
namespace {

constexpr const char* kVisibleVariable = "CUDA_VISIBLE_DEVICES";
constexpr const char* kOrderVariable = "CUDA_DEVICE_ORDER";
constexpr std::size_t kUuidPrefixLength = 4;
constexpr std::chrono::seconds kDriverStartLimit{120};

// Loading the driver's library does not start it.
template <class Function>
Function* unstarted_function(const char* name) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

bool started_by_anyone() {
  if (driver_start() != DriverStart::NotByUs) return driver_start() == DriverStart::Here;
  int count = 0;
  auto* get_count = unstarted_function<decltype(cuDeviceGetCount)>("cuDeviceGetCount");
  return get_count != nullptr && get_count(&count) == CUDA_SUCCESS;
}

// Starts CUDA. Two lines for each GPU: its UUID without a prefix, and its name.
std::string list_from_driver() {
  std::string lines;
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal) {
    CUuuid uuid{};
    std::array<char, 256> name{};
    check(driver().cuDeviceGetUuid_v2(&uuid, ordinal), "read a GPU's UUID");
    check(driver().cuDeviceGetName(name.data(), name.size() - 1, ordinal), "read a GPU's name");
    for (int i = 0; i < std::ssize(uuid.bytes); ++i) {
      if (i == 4 || i == 6 || i == 8 || i == 10) lines += '-';
      lines += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
    }
    lines += fmt::format("\n{}\n", name.data());
  }
  return lines;
}

struct SubprocessAnswers {
  std::mutex mutex;
  std::map<std::array<std::optional<std::string>, 2>, std::string> by_variables;
};

std::string list_from_subprocess() {
  // After a fork, driver() throws the error that explains why CUDA cannot be used.
  if (driver_start() == DriverStart::InParent) driver();
  SubprocessAnswers& answers = process_local<SubprocessAnswers>();
  const std::lock_guard lock(answers.mutex);
  const std::array key{text_variable(kVisibleVariable), text_variable(kOrderVariable)};
  if (!answers.by_variables.contains(key)) {
    const Reply reply = ask_subprocess(list_from_driver, kDriverStartLimit);
    if (!reply.ok) refuse<DeviceError>("cannot list the GPUs: {}", reply.text);
    answers.by_variables[key] = reply.text;
  }
  return answers.by_variables[key];
}

std::vector<Gpu> match_with_nvml(const std::string& list) {
  std::vector<Gpu> gpus;
  std::istringstream lines(list);
  for (std::string uuid, name; std::getline(lines, uuid) && std::getline(lines, name);) {
    const std::vector<Gpu>& all = machine().gpus;
    const auto known =
        std::ranges::find(all, uuid, [](const Gpu& gpu) { return gpu.uuid.substr(kUuidPrefixLength); });
    const char* prefix = name.find(" MIG ") != std::string::npos ? "MIG-" : "GPU-";
    gpus.push_back(known != all.end() ? *known : Gpu{prefix + uuid, name, std::nullopt});
  }
  return gpus;
}

// CUDA counts fastest first, by a measure of its own, and in PCI order among equals.
bool counts_in_pci_order(std::span<const Gpu> all) {
  return text_variable(kOrderVariable) == "PCI_BUS_ID" ||
         std::ranges::all_of(all, [&](const Gpu& gpu) { return gpu.name == all.front().name; });
}

bool names_uuid(std::string_view entry) { return entry.starts_with("GPU-") || entry.starts_with("MIG-"); }

const Gpu* find_entry(const std::string& entry, std::span<const Gpu> all) {
  if (names_uuid(entry)) {
    const auto matches = [&](const Gpu& gpu) { return gpu.uuid.starts_with(entry); };
    return std::ranges::count_if(all, matches) == 1 ? &*std::ranges::find_if(all, matches) : nullptr;
  }
  char* end = nullptr;
  const unsigned long index = std::strtoul(entry.c_str(), &end, 10);
  return end != entry.c_str() && index < all.size() ? &all[index] : nullptr;
}

// Reads CUDA_VISIBLE_DEVICES as the driver does. Gives nothing where only the driver can tell: for its own
// order of unlike GPUs, and for MIG, doubtful UUIDs and mixed lists, whose rules vary with its version.
std::optional<std::vector<Gpu>> predict_visible() {
  const std::optional<std::string> list = text_variable(kVisibleVariable);
  if (list == "") return std::vector<Gpu>{};
  const std::vector<Gpu>& all = machine().gpus;
  const bool by_uuid = list && names_uuid(*list);
  if (!machine().plain || !(by_uuid || counts_in_pci_order(all))) return std::nullopt;
  if (!list) return all;
  std::vector<Gpu> gpus;
  std::istringstream entries(*list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const Gpu* gpu = find_entry(entry, all);
    if (names_uuid(entry) && (gpu == nullptr || entry.size() == kUuidPrefixLength)) return std::nullopt;
    if (gpu == nullptr) break;
    if (names_uuid(entry) != by_uuid) return std::nullopt;
    if (std::ranges::count(gpus, gpu->uuid, &Gpu::uuid) != 0) {
      refuse<DeviceError>("{} is '{}', which names a GPU twice, so CUDA cannot start; name each GPU once",
                          kVisibleVariable, *list);
    }
    gpus.push_back(*gpu);
  }
  return gpus;
}

}  // namespace

std::optional<int> driver_cuda_version() {
  auto* get_version = unstarted_function<decltype(cuDriverGetVersion)>("cuDriverGetVersion");
  int version = 0;
  return get_version != nullptr && get_version(&version) == CUDA_SUCCESS ? std::optional(version)
                                                                         : std::nullopt;
}

std::vector<Gpu> visible_gpus() {
  if (started_by_anyone()) return match_with_nvml(list_from_driver());
  if (unstarted_function<decltype(cuInit)>("cuInit") == nullptr) return {};
  if (std::optional<std::vector<Gpu>> predicted = predict_visible()) return *std::move(predicted);
  return match_with_nvml(list_from_subprocess());
}

void refuse_missing_gpu(const std::string& wanted) {
  std::vector<std::string> visible;
  for (const Gpu& gpu : visible_gpus())
    visible.push_back(fmt::format("cuda:{} ({})", visible.size(), gpu.uuid));
  const std::optional<std::string> list = text_variable(kVisibleVariable);
  const std::string hint = list ? fmt::format(" ({} is '{}')", kVisibleVariable, *list) : "";
  if (!visible.empty()) {
    refuse<DeviceError>(
        "there is no {}: this process sees {} GPU{}{}: {}; use one of them, or run 'headrace doctor'", wanted,
        visible.size(), visible.size() == 1 ? "" : "s", hint, listed(visible));
  }
  refuse<DeviceError>("there is no {}: {}; use the device 'cpu', or run 'headrace doctor'", wanted,
                      driver_cuda_version() ? "no GPU is visible" + hint : "no NVIDIA driver was found");
}

}  // namespace headrace::cuda
