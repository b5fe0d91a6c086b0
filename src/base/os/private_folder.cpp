#include "base/os/private_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>

#include "base/os/environment.hpp"
#include "base/text/format.hpp"

namespace gpumon {
namespace {

unique_fd lock_folder(const std::string& path) {
    unique_fd folder = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct stat status {};
    const bool locked = folder && fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
                        flock(folder.get(), LOCK_EX | LOCK_NB) == 0;
    return locked ? std::move(folder) : unique_fd{};
}

// remove_all stops at its first failure, which must not leave the other entries behind.
void remove_folder(const std::filesystem::path& folder) {
    std::error_code ignored;
    for (const std::string& name : names_in(folder, "")) remove_all(folder / name, ignored);
    remove(folder, ignored);
}

}  // namespace

private_folder::private_folder(const std::string& parent) {
    // The name includes the host's, since a lock may not reach across a shared file system.
    const std::string prefix = formatted("gpu_monitor.{}.{}.", geteuid(), host_name());
    for (const std::string& name : names_in(parent, prefix)) {
        const std::string path = parent + '/' + name;
        // An empty folder may be so new that its owner has yet to lock it.
        if (names_in(path, "").empty()) continue;
        if (const unique_fd lock = lock_folder(path)) remove_folder(path);
    }
    path_ = parent + '/' + prefix + "XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error(error_text(errno));
    lock_ = lock_folder(path_);
}

private_folder::~private_folder() { remove_folder(path_); }

}  // namespace gpumon
