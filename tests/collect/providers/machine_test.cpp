#include "collect/providers/machine.hpp"

#include <gmock/gmock.h>

#include "collect/providers/gpu_selection.hpp"

namespace gpumon {
namespace {

// Its queries are named for its vendor, so that a test can tell who was asked.
class made_up_provider final : public gpu_provider {
public:
    made_up_provider(std::string vendor, int first_index, int count) : vendor_(std::move(vendor)) {
        for (int i = 0; i < count; ++i)
            devices_.push_back({.index = first_index + i, .vendor = vendor_});
    }

    const std::vector<device>& devices() const override { return devices_; }
    card_health health(const device& gpu) const override { return {gpu.index}; }
    std::vector<query> open(const device& gpu, const source_settings& settings) override {
        return {watch(gpu, settings)};
    }
    query watch(const device& /*gpu*/, const source_settings& /*settings*/) override {
        return {.name = vendor_};
    }

private:
    std::string vendor_;
    std::vector<device> devices_;
};

provider_entry vendor_with(const std::string& vendor, int count) {
    return {vendor, [=](int first_index) {
                return std::make_shared<made_up_provider>(vendor, first_index, count);
            }};
}

template <typename Error>
provider_entry vendor_throwing(const std::string& vendor, const std::string& reason) {
    return {vendor, [=](int) -> std::shared_ptr<gpu_provider> { throw Error(reason); }};
}

std::vector<int> numbers_of(const std::vector<device>& gpus) {
    std::vector<int> numbers;
    numbers.reserve(gpus.size());
    for (const device& gpu : gpus) numbers.push_back(gpu.index);
    return numbers;
}

auto throws_with(const char* reason) {
    return testing::ThrowsMessage<std::runtime_error>(testing::StrEq(reason));
}

TEST(machine, numbers_gpus_in_the_order_of_the_providers) {
    const machine here({vendor_with(nvidia, 2), vendor_with(amd, 0), vendor_with("acme", 1)});
    EXPECT_THAT(numbers_of(here.devices()), testing::ElementsAre(0, 1, 2));
    EXPECT_EQ(here.devices().back().vendor, "acme");
}

TEST(machine, sends_a_third_vendors_gpu_to_its_own_provider) {
    const machine here({vendor_with(nvidia, 2), vendor_with(amd, 1), vendor_with("acme", 1)});
    std::vector<std::string> asked;
    for (const device& gpu : here.devices())
        asked.push_back(here.provider_of(gpu).open(gpu, {}).at(0).name);
    EXPECT_THAT(asked, testing::ElementsAre("nvidia", "nvidia", "amd", "acme"));
}

TEST(machine, does_not_hide_a_third_vendors_gpu_by_the_masks_of_others) {
    const machine here({vendor_with(nvidia, 2), vendor_with(amd, 1), vendor_with("acme", 1)});
    const environment masks{{{"CUDA_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", ""}}};
    EXPECT_THAT(numbers_of(visible_gpus(here.devices(), masks)), testing::ElementsAre(1, 3));
}

TEST(machine, reports_a_broken_driver_but_not_an_absent_one) {
    const machine here({vendor_throwing<no_driver_error>("A", "absent"),
                        vendor_throwing<std::runtime_error>("B", "broken"), vendor_with("C", 1)});
    ASSERT_EQ(here.problems().size(), 1U);
    EXPECT_EQ(here.problems()[0].vendor, "B");
    EXPECT_EQ(here.problems()[0].reason, "broken");
}

TEST(machine, without_a_gpu_blames_a_broken_driver_before_an_absent_one) {
    const auto absent = vendor_throwing<no_driver_error>("A", "absent");
    const auto broken = vendor_throwing<std::runtime_error>("B", "broken");
    EXPECT_THAT([&] { return machine({absent, vendor_with("C", 0)}); }, throws_with("absent"));
    EXPECT_THAT([&] { return machine({absent, broken}); }, throws_with("broken"));
}

}  // namespace
}  // namespace gpumon
