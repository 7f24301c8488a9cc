#include "codecs/read_ahead.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "core/interruption.hpp"
#include "core/process.hpp"
#include "core/thread_pool.hpp"

namespace headrace {
namespace {

using namespace std::chrono_literals;

constexpr int kMostReaders = 128;
// Files that would bring the bytes that nobody has taken yet past this are left to the caller.
constexpr std::int64_t kMostHeldBytes = std::int64_t{256} << 20;

auto version_of(const struct stat& status) {
  return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                    status.st_ctim.tv_nsec);
}

// File times are coarse, so a file that has just changed could change again and keep its times.
bool has_settled(const struct stat& status) { return status.st_ctim.tv_sec + 2 < time(nullptr); }

// Says whether this thread has waited for storage since it was made.
class StorageWait {
 public:
  bool happened() const { return std::chrono::steady_clock::now() - start_ > 200us && sleeps() > sleeps_; }

 private:
  static long sleeps() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  long sleeps_ = sleeps();
};

struct ListedFile {
  enum class State { Waiting, Reading, Done };

  std::string path;
  State state = State::Waiting;
  struct stat status {};
  std::optional<SharedBytes> content = std::nullopt;
};

struct FileList {
  explicit FileList(std::vector<std::string> paths) {
    files.reserve(paths.size());
    by_path.reserve(paths.size());
    for (std::string& path : paths) {
      ListedFile& file = files.emplace_back(ListedFile{std::move(path)});
      if (!by_path.try_emplace(file.path, &file).second) files.pop_back();
    }
  }

  bool has_next() const { return next < files.size(); }

  std::vector<ListedFile> files;
  std::unordered_map<std::string_view, ListedFile*> by_path;
  std::size_t next = 0;
  std::atomic<std::int64_t> held_bytes = 0;
  bool met_slow_storage = false;
};

class Readers {
 public:
  bool start(std::vector<std::string> paths) {
    auto list = paths.empty() ? nullptr : std::make_shared<FileList>(std::move(paths));
    const std::lock_guard lock(mutex_);
    const bool was_slow = list_ && list_->met_slow_storage;
    if (list_ && !was_slow) wanted_ = std::max(wanted_ / 2, 1);
    list_.swap(list);
    for (int i = 0; list_ && i < wanted_; ++i) wake_one();
    return was_slow;
  }

  std::optional<SharedBytes> take(const std::string& path, int descriptor) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<FileList> list = list_;
    if (!list) return std::nullopt;
    const auto found = list->by_path.find(path);
    if (found == list->by_path.end()) return std::nullopt;
    ListedFile& file = *found->second;
    // To sleep and be woken takes about as long as to read a file from the page cache.
    while (file.state == ListedFile::State::Reading && wanted_ == 1 && list->has_next())
      read_next(*list, lock);
    while (!file_done_.wait_for(lock, Interruptible::kInterval,
                                [&] { return file.state != ListedFile::State::Reading; })) {
      lock.unlock();
      Interruptible::poll();
      lock.lock();
    }
    file.state = ListedFile::State::Done;
    std::optional<SharedBytes> content = std::exchange(file.content, std::nullopt);
    lock.unlock();
    if (!content) return std::nullopt;
    list->held_bytes -= file.status.st_size;
    struct stat now {};
    const bool exists = (descriptor < 0 ? stat(path.c_str(), &now) : fstat(descriptor, &now)) == 0;
    return exists && version_of(now) == version_of(file.status) ? content : std::nullopt;
  }

 private:
  void wake_one() {
    if (threads_ < wanted_ && start_thread([this] { serve(); })) ++threads_;
    work_arrived_.notify_one();
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "headrace-read");
    std::unique_lock lock(mutex_);
    while (true) {
      work_arrived_.wait(lock, [this] { return list_ && list_->has_next(); });
      const std::shared_ptr<FileList> list = list_;
      read_next(*list, lock);
    }
  }

  void read_next(FileList& list, std::unique_lock<std::mutex>& lock) {
    ListedFile& file = list.files[list.next++];
    if (file.state != ListedFile::State::Waiting) return;
    file.state = ListedFile::State::Reading;
    lock.unlock();
    const StorageWait wait;
    read(file, list);
    const bool was_slow = wait.happened();
    lock.lock();
    file.state = ListedFile::State::Done;
    file_done_.notify_all();
    list.met_slow_storage |= was_slow;
    if (was_slow && wanted_ < kMostReaders) {
      ++wanted_;
      wake_one();
    }
  }

  // Leaves out whatever is unusual. The caller then reads that file itself, and meets any error.
  static void read(ListedFile& file, FileList& list) {
    if (stat(file.path.c_str(), &file.status) != 0 || !S_ISREG(file.status.st_mode)) return;
    if (!has_settled(file.status)) return;
    try {
      if ((list.held_bytes += file.status.st_size) <= kMostHeldBytes) file.content = read_file(file.path);
    } catch (const std::exception&) {
      file.content.reset();
    }
    if (!file.content) list.held_bytes -= file.status.st_size;
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable file_done_;
  std::shared_ptr<FileList> list_;
  int threads_ = 0;
  int wanted_ = 1;
};

}  // namespace

bool read_ahead(std::vector<std::string> paths) { return process_local<Readers>().start(std::move(paths)); }

std::optional<SharedBytes> take_read_ahead(const std::string& path, int descriptor) {
  return process_local<Readers>().take(path, descriptor);
}

}  // namespace headrace
