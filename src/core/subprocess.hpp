// Asking a question whose side effects must stay out of this process.
#pragma once

#include <chrono>
#include <string>

namespace headrace {

struct Reply {
  bool ok = false;
  /// The answer, or what went wrong.
  std::string text;
};

/// Calls `question` in a forked child, which has ended on return. It must use no lock of another thread.
Reply ask_subprocess(std::string (*question)(), std::chrono::milliseconds limit);

}  // namespace headrace
