// As much of CUDA's driver as the known loads need, opened at run time.
#pragma once

#include <cstdint>
#include <string>

namespace gpumon::loads {

// The text of the two .ptx files, which the build compiles in.
extern const char* const kernels_ptx;
extern const char* const tensor_ptx;

using device_address = std::uint64_t;

// Works on CUDA's first device, and keeps what it allocates until the process ends. Every failure
// throws.
class cuda_driver {
public:
    cuda_driver();

    int sm_count() const { return attribute(16); }
    int threads_per_sm() const { return attribute(39); }
    bool has_tensor_cores() const { return attribute(75) >= 7; }  // the compute capability's major

    void* kernel(const char* ptx, const char* name) const;
    // Our kernels all take two 64-bit arguments.
    void launch(void* kernel, int blocks, int threads, std::uint64_t first,
                std::uint64_t second) const;
    void synchronise() const;

    device_address allocate(std::size_t bytes) const;
    void* allocate_pinned(std::size_t bytes) const;
    void copy_in(device_address to, const void* from, std::size_t bytes) const;
    void copy_out(void* to, device_address from, std::size_t bytes) const;

private:
    template <typename... Args>
    void call(const char* name, Args... arguments) const;
    int attribute(int which) const;

    void* library_;
    int device_ = 0;
};

}  // namespace gpumon::loads
