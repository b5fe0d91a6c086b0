// A temporary folder that only this user can enter, in memory where possible.
#pragma once

#include <string>
#include <vector>

#include "base/os/fd.hpp"

namespace gpumon {

// A process that is killed cannot remove its folder, so making a new folder also removes those
// whose owners have died.
class private_folder {
public:
    // Throws if it cannot be made in `parent`.
    explicit private_folder(const std::string& parent);
    private_folder(const private_folder&) = delete;
    private_folder& operator=(const private_folder&) = delete;
    ~private_folder();

    const std::string& path() const { return path_; }
    std::string path_of(const char* name) const { return path_ + '/' + name; }

private:
    std::string path_;
    unique_fd lock_;
};

}  // namespace gpumon
