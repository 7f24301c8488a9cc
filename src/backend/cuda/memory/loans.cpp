#include "backend/cuda/memory/loans.hpp"

#include <algorithm>
#include <set>

namespace headrace::cuda {

void Loans::add(std::shared_ptr<UserStream> stream) {
  if (std::ranges::find(loans_, stream, &Loan::stream) != loans_.end()) return;
  // A long-lived tensor may be used on any number of streams. To bound the list, one loan to an unknown
  // stream replaces many.
  constexpr std::size_t kMostStreams = 256;
  if (loans_.size() >= kMostStreams) {
    Handles& context = stream->context();
    std::erase_if(loans_, [&](const Loan& loan) { return &loan.stream->context() == &context; });
    stream = context.unknown_stream();
  }
  loans_.push_back({std::move(stream)});
}

void Loans::end() {
  for (Loan& loan : loans_) loan.marks = loan.stream->marks_begun();
}

bool Loans::can_order_before(const UserStream& next) const {
  return std::ranges::all_of(
      loans_, [&](const Loan& loan) { return loan.stream.get() == &next || loan.is_marked(); });
}

void Loans::order_before(const UserStream& next) const {
  for (const Loan& loan : loans_) {
    if (loan.stream.get() != &next && loan.stream->context().is_alive())
      wait_on_stream(next.handle(), loan.stream->latest());
  }
}

bool Loans::Loan::is_over() const {
  return !stream->context().is_alive() || (is_marked() && has_passed(stream->latest()));
}

bool Loans::are_over() const { return std::ranges::all_of(loans_, &Loan::is_over); }

void Loans::wait(const Handles* except) const {
  std::set<Handles*> busy;
  for (const Loan& loan : loans_) {
    if (&loan.stream->context() != except && !loan.is_over()) busy.insert(&loan.stream->context());
  }
  for (Handles* context : busy) context->wait_for_everything();
}

}  // namespace headrace::cuda
