#include "commands/output/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <filesystem>

#include "base/text/format.hpp"
#include "recording/destination.hpp"

namespace gpumon {
namespace {

std::runtime_error cannot_write(const std::string& path) {
    return user_error("cannot write '{}': {}", path, error_text(errno));
}

}  // namespace

output_file::output_file(const std::string& path) : path_(path) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    const bool exists = fs::exists(status);
    if (const auto fd = destination::descriptor_named(path)) {
        file_ = unique_fd{fcntl(*fd, F_DUPFD_CLOEXEC, 0)};
    } else if (exists && !fs::is_regular_file(status)) {
        file_ = open_file(path, O_WRONLY);
    } else if (!exists || access(path.c_str(), W_OK) == 0) {
        // The draft replaces a link's target, so that the link stays a link.
        if (const fs::path target = fs::canonical(path, error); !error) path_ = target;
        draft_ = formatted("{}.{}.part", path_, getpid());
        const auto mode =
            exists ? static_cast<unsigned>(status.permissions() & fs::perms::all) : 0666U;
        file_ = open_file(draft_, O_WRONLY | O_CREAT | O_EXCL, mode);
    }
    if (!file_) throw cannot_write(path);
}

output_file::~output_file() {
    if (!draft_.empty()) unlink(draft_.c_str());
}

void output_file::write(std::string_view bytes) {
    if (!write_all(file_.get(), bytes)) throw cannot_write(path_);
}

void output_file::commit() {
    if (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0) throw cannot_write(path_);
    draft_.clear();
}

bool is_same_file(const std::string& a, const std::string& b) {
    std::error_code ignored;
    return std::filesystem::equivalent(a, b, ignored);
}

}  // namespace gpumon
