#include "commands/output/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/text/format.hpp"
#include "recording/destination.hpp"

namespace gpumon {
namespace {

std::runtime_error cannot_write(const std::string& path) {
    return user_error("cannot write '{}': {}", path, error_text(errno));
}

}  // namespace

output_file::output_file(const std::string& path) : path_(path) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (const auto fd = destination::descriptor_named(path)) {
        file_ = unique_fd{fcntl(*fd, F_DUPFD_CLOEXEC, 0)};
    } else if (exists && !S_ISREG(status.st_mode)) {
        file_ = open_file(path, O_WRONLY);
    } else if (!exists || access(path.c_str(), W_OK) == 0) {
        std::array<char, PATH_MAX> target{};
        if (realpath(path.c_str(), target.data()) != nullptr)
            path_ = target.data();  // a link stays one
        draft_ = formatted("{}.{}.part", path_, getpid());
        file_ =
            open_file(draft_, O_WRONLY | O_CREAT | O_EXCL, exists ? status.st_mode & 0777U : 0666U);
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
    struct stat first {};
    struct stat second {};
    return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace gpumon
