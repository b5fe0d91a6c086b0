#include "import/kineto/external_sort.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gpumon {

TEST(external_sort, gives_every_record_in_order_however_many_runs_there_are) {
    constexpr std::size_t run_length = 5000;  // longer than a block
    std::mt19937_64 noise(1);                 // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (const std::size_t count : {0UL, 1UL, run_length, 3 * run_length + 7}) {
        std::vector<std::uint64_t> added(count);
        std::ranges::generate(added, [&] { return noise() % 10'000; });
        external_sort<std::uint64_t, std::less<>> sorter(run_length);
        for (const std::uint64_t each : added) sorter.add(each);
        sorter.sort();

        std::vector<std::uint64_t> taken;
        for (; sorter.front() != nullptr; sorter.pop()) taken.push_back(*sorter.front());
        std::ranges::sort(added);
        EXPECT_EQ(taken, added) << count;
    }
}

}  // namespace gpumon
