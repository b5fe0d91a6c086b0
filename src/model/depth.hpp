// The records of --trace and --counters.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/text/units.hpp"

namespace gpumon {

namespace operation_type {
constexpr const char* kernel = "kernel";
constexpr const char* copy = "copy";
constexpr const char* fill = "fill";
constexpr const char* paging = "paging";  // of managed memory
}  // namespace operation_type

// Something that a GPU does again and again. They are numbered from 0, each before its first use.
struct operation {
    int id = 0;
    std::string type;
    std::string name;  // a kernel's, demangled; or "host_to_device", "gpu_fault" and so on
    std::optional<std::string> host_memory = {};  // of a copy: pageable, pinned or managed
    std::optional<int> registers = {};

    static void fields(auto& self, auto visit) {
        visit("id", self.id);
        visit("type", self.type);
        visit("name", self.name);
        visit("host_memory", self.host_memory);
        visit("registers", self.registers);
    }
};

// One time that it was done. They come only roughly in order.
struct activity {
    static constexpr nanos untimed{-1};
    static constexpr int no_gpu = -1;

    nanos begin = untimed;  // it had not finished, or a fault erased its times
    nanos duration{};
    int operation = 0;
    int gpu = no_gpu;  // its index
    int pid = 0;
    std::uint32_t stream = 0;
    std::uint64_t amount = 0;  // bytes, or faults
    std::array<std::uint32_t, 3> grid{};
    std::array<std::uint32_t, 3> block{};
};

// The hardware counters over one short interval. Each GPU's come in order.
struct counter_sample {
    micros t{};  // its end
    std::size_t slot = 0;
    nanos duration{};
    double sm_active = 0;
    double dram_read_bytes = 0;
    double dram_write_bytes = 0;
    double pcie_rx_bytes = 0;
    double pcie_tx_bytes = 0;
};

}  // namespace gpumon
