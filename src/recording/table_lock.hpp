// Keeps two runs from writing to one table.
//
// The lock is flock(2) on the table. Some Lustre and NFS mounts refuse that call, and there the
// lock is a file beside the table, `.gpu.csv.lock0`, which names the process that holds it.
#pragma once

#include <unistd.h>

#include <string>
#include <vector>

namespace gpumon {

class table_lock {
public:
    // Does not wait. `table` is open on `path`, and must stay open for as long as the lock exists.
    table_lock(int table, const std::string& path);
    table_lock(const table_lock&) = delete;
    table_lock& operator=(const table_lock&) = delete;
    ~table_lock();

    // Whether another run has the table.
    bool is_refused() const { return is_refused_; }

private:
    bool take_lock_file(const std::string& path);

    int table_;
    pid_t owner_ = getpid();
    std::vector<std::string> lock_files_;  // those that killed runs left, and then ours
    bool is_refused_ = false;
};

}  // namespace gpumon
