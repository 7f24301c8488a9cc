#include "core/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace headrace {
namespace {

// A reply is one of these marks, the text, and a zero. The end of the pipe will not do to end it, since a
// child that another thread forks meanwhile holds the pipe open too.
constexpr char kAnswered = '+';
constexpr char kFailed = '-';

[[noreturn]] void reply_and_exit(std::string (*question)(), int pipe) {
  // The parent's signal handlers and exit handlers are not for this process.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::string message;
  try {
    message = kAnswered + question();
  } catch (const std::exception& error) {
    message = kFailed + std::string(error.what());
  }
  _exit(::write(pipe, message.c_str(), message.size() + 1) < 0 ? 1 : 0);
}

Reply read_reply(int pipe, std::chrono::milliseconds limit) {
  std::string message;
  while (!message.ends_with('\0')) {
    pollfd readable{pipe, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(limit.count()))) <= 0)
      return {false, "the process that was to find out gave no answer in time"};
    std::array<char, 4096> buffer{};
    const auto size = TEMP_FAILURE_RETRY(::read(pipe, buffer.data(), buffer.size()));
    if (size <= 0) return {false, "the process that was to find out crashed"};
    message.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return {message.front() == kAnswered, message.substr(1, message.size() - 2)};
}

Reply failure_to_start() {
  return {false, "cannot start a process: " + std::generic_category().message(errno)};
}

}  // namespace

Reply ask_subprocess(std::string (*question)(), std::chrono::milliseconds limit) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failure_to_start();
  const pid_t child = fork();
  if (child == 0) reply_and_exit(question, ends[1]);
  Reply reply = child < 0 ? failure_to_start() : Reply{};
  close(ends[1]);
  if (child > 0) {
    reply = read_reply(ends[0], limit);
    if (!reply.ok && waitpid(child, nullptr, WNOHANG) == 0) kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  }
  close(ends[0]);
  return reply;
}

}  // namespace headrace
