// Decides the order in which a matrix's cells run, and the number of rounds.
#pragma once

#include <cstdint>
#include <random>

#include "analysis/statistics/inference.hpp"

namespace gpumon {

// A round runs each cell once. Every other round is the one before it backwards, so steady drift
// cancels exactly, and so does whatever a run leaves for the next.
class round_order {
public:
    round_order(std::size_t cells, std::uint64_t seed);
    const std::vector<std::size_t>& next();

private:
    std::mt19937_64 random_;
    std::vector<std::size_t> order_;
    bool is_backwards_ = true;
};

struct stopping_rule {
    int min_rounds = 10;
    int max_rounds = 1000;
    double precision = 0.01;
    double budget_s = 60;

    enum class reason : std::uint8_t { none, rounds, precision, budget };

    // The rule looks only at how wide the intervals are, never at whether they exclude 1. `times`
    // has an entry for each cell that is compared, and the first entry is the reference.
    reason check(int rounds, double spent_s, const std::vector<round_values>& times) const;
};

}  // namespace gpumon
