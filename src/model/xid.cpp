#include "model/xid.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace gpumon {
namespace {

enum class blame : std::uint8_t { program, hardware, driver, either, nobody };

struct xid {
    int first;
    int last;
    blame culprit;
    const char* meaning;
};

constexpr auto known = std::to_array<xid>({
    {8, 8, blame::either,
     "the GPU stopped making progress, or a kernel outran the display's time limit"},
    {13, 13, blame::program,
     "a kernel hit an exception, such as an index out of range or an illegal instruction"},
    {31, 31, blame::program, "a kernel or copy used an illegal memory address"},
    {32, 32, blame::hardware, "commands were damaged on their way over PCIe"},
    {38, 38, blame::driver, "the driver's firmware failed"},
    {43, 43, blame::program, "the GPU stopped a process's work after a fault in it"},
    {45, 45, blame::nobody,
     "the driver cleaned up after a process that was killed, or after an earlier error"},
    {48, 48, blame::hardware, "GPU memory had an error that could not be corrected"},
    {61, 62, blame::driver, "a controller inside the GPU halted"},
    {63, 63, blame::hardware, "a failing piece of GPU memory was marked for replacement"},
    {64, 64, blame::hardware, "a failing piece of GPU memory could not be replaced"},
    {68, 68, blame::either, "the video decoder failed"},
    {69, 69, blame::either, "the GPU was sent a command that it cannot run"},
    {74, 74, blame::hardware, "an NVLink failed"},
    {79, 79, blame::hardware, "the GPU fell off the bus"},
    {92, 92, blame::hardware, "GPU memory needs correcting unusually often"},
    {94, 94, blame::hardware, "GPU memory had an error that cost one process its work"},
    {95, 95, blame::hardware, "GPU memory had an error that cost every process its work"},
    {109, 109, blame::either, "the GPU could not switch between processes in time"},
    {119, 120, blame::driver, "the GPU's system processor failed or did not answer"},
    {140, 140, blame::hardware, "GPU memory had an error that the driver could not contain"},
    {143, 143, blame::hardware, "the GPU failed to start"},
    {144, 150, blame::hardware, "an NVLink reported an error"},
    {154, 154, blame::nobody, "after an earlier error, the GPU needs a reset or the node a reboot"},
});

xid about_xid(int code) {
    const auto* found = std::find_if(known.begin(), known.end(), [&](const xid& each) {
        return code >= each.first && code <= each.last;
    });
    return found != known.end()
               ? *found
               : xid{code, code, blame::either, "a fault that NVIDIA's Xid catalogue describes"};
}

}  // namespace

std::string xid_meaning(int code) {
    constexpr std::array verdicts = {"; that points at the program",
                                     "; that points at the hardware",
                                     "; that points at the driver or the hardware",
                                     "; the program or the hardware can cause that", ""};
    const xid found = about_xid(code);
    return std::string(found.meaning) + verdicts.at(static_cast<std::size_t>(found.culprit));
}

const char* xid_advice(int code) {
    switch (about_xid(code).culprit) {
        case blame::program:
            return "run it again with --gpu-core (and no --trace) to name the kernel, or under "
                   "compute-sanitizer";
        case blame::either: return "try another node: if it happens there too, suspect the program";
        case blame::nobody: return "look for an earlier error";
        default: return "tell an administrator, and run on another node";
    }
}

bool xid_is_a_programs(int code) { return about_xid(code).culprit == blame::program; }

}  // namespace gpumon
