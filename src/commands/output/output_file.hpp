// The files that reports and exports are written to.
#pragma once

#include <list>

#include "base/os/fd.hpp"

namespace gpumon {

// An earlier file stays until the new one is whole, and a recording is never replaced. Until
// `commit` the new file has no name, so a user's command cannot delete it and a signal cannot leave
// it behind. "-" is stdout. Every failure throws, and a bad path throws in the constructor.
class output_file {
public:
    explicit output_file(const std::string& path);

    void write(std::string_view bytes);
    void commit();

    // The file that `commit` replaces. It is empty for a pipe or a device.
    const std::string& target() const { return target_; }

private:
    unique_fd create_draft() const;
    unique_fd create_unnamed_file() const;
    void refuse_recording() const;

    std::string path_;
    std::string target_;
    std::string draft_;
    unsigned mode_ = 0666;
    unique_fd file_;
};

// Opens one more of a command's outputs. Throws if it would replace one of the others.
output_file& add_output(std::list<output_file>& files, const std::string& path);

// Whether both exist and are one file or folder.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace gpumon
