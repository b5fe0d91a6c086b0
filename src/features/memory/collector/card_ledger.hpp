// The running account of one card: what each owner and each site holds, now and at the peak.
#pragma once

#include <unordered_map>

#include "inject/trace/allocation_layout.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

// What one allocator has of a card, in one process or in all.
struct allocator_stake {
    double held = 0;    // from the driver
    double live = 0;    // of that, the data
    double unread = 0;  // of that, what lies in a pool that has told us nothing
};

struct card_balance {
    std::array<allocator_stake, trace::allocator_names.size()> stakes{};
    double live = 0;  // these two are sums over the stakes
    double held = 0;
    double context = 0;
    double other_processes = 0;
    // What the driver last reported beyond `held`. It changes far less often than `held` does.
    double beyond_held = 0;

    std::vector<memory_owner> owners() const;
};

// Whether the readings show kernels. Utilisation also counts copies, so it is the second choice.
bool shows_kernels(const readings& values);

class card_ledger {
public:
    card_ledger(std::size_t slot, int index) : slot_(slot), index_(index) {}

    int index() const { return index_; }
    const card_balance& balance() const { return now_; }
    // Whether the live bytes are known at every moment, and not only when a pool is asked.
    bool is_exact() const;

    // Change the sites first, and then the stake, which may make a peak.
    void change_site(int site, double bytes, double count);
    void change_stake(trace::allocator who, const allocator_stake& from, const allocator_stake& to,
                      micros t);

    // What a process of the job has read from the driver. `read_context` returns what that
    // process's context takes, which must be given back when it ends.
    void read_in_job(double used, double capacity, micros t);
    double read_context(double used, double capacity, micros t);
    void give_back_context(int pid, double bytes, micros t);
    // What the card gains meanwhile, beyond the allocations, is taken for that process's code.
    void note_code_loading(int pid, micros t) { loading_ = {pid, t}; }
    void read_row(const readings& values, micros t);
    void read_other_processes(double bytes);
    void set_pool_limit(double bytes) { pool_limit_ = bytes; }
    void mark_partial() { is_partial_ = true; }

    memory_snapshot snapshot_of_failure(const card_balance& balance, micros t) const;
    // Adds the records that are due at `t`. Call it often, and at the end with `is_last`.
    void write(micros t, bool is_last, batch& out);

private:
    struct site_tally {
        site_bytes now;
        double floor = 0;
        // Copying all the sites at each new peak would be slow. So a site keeps its own value at
        // the latest peak, as it first changes after that.
        site_bytes at_peak = {};
        std::uint64_t saved_for_peak = 0;
    };
    struct row_reading {
        micros t;
        double used;
    };

    struct code_loading {
        int pid;
        micros t;
    };

    void set_beyond_held(double bytes, micros t);
    void take_peak(micros t);
    memory_snapshot snapshot(const char* kind, micros t, std::size_t max_sites,
                             auto bytes_of) const;
    void write_sample(micros t, batch& out);
    void write_floor(micros t, batch& out);

    std::size_t slot_;
    int index_;
    card_balance now_;
    double capacity_ = 0;
    std::optional<double> pool_limit_;
    bool is_used_ = false;
    bool is_partial_ = false;
    std::unordered_map<int, site_tally> sites_;

    micros held_changed_at_{};
    std::optional<row_reading> last_row_;
    bool knows_other_processes_ = false;
    std::optional<code_loading> loading_;  // the latest, until a reading surely includes it
    std::map<int, double> code_bytes_;     // by pid; they are part of the balance's `context`

    card_balance peak_;
    micros peak_at_{};
    std::uint64_t peak_number_ = 0;
    std::uint64_t written_peak_number_ = 0;

    double sample_peak_ = 0;
    memory_sample last_sample_;
    micros sampled_at_{};

    double floor_ = 0;
    double recent_floor_ = 0;  // of the last quarter of a second
    double highest_floor_ = 0;
    micros recent_floor_began_{};
    micros floor_began_{};
    bool has_worked_ = false;
    bool has_freed_ = false;
};

}  // namespace gpumon
