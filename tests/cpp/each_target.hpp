// Running a test on every instruction set that this processor has.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace headrace::testing {

class EachTarget : public ::testing::TestWithParam<std::int64_t> {
  void SetUp() override { choose(GetParam()); }
  void TearDown() override { choose(0); }

  static void choose(std::int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  }
};

}  // namespace headrace::testing

/// `suite` is another name for EachTarget.
#define HEADRACE_ON_EACH_TARGET(suite)                                                               \
  INSTANTIATE_TEST_SUITE_P(Vectors, suite, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& target) { return hwy::TargetName(target.param); })
