// Which GPUs to record: those that -g names, or those that the job can see.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/environment.hpp"
#include "model/device.hpp"

namespace gpumon {

// Both functions return cards in the order of `all`. Where slices are named, a card's `mig_uuids`
// keeps only those slices.

// "ALL", or indices and UUIDs separated by commas. Throws, listing `all`, if one is unknown.
std::vector<device> named_gpus(const std::vector<device>& all, std::string_view list);

// Reads CUDA_VISIBLE_DEVICES by CUDA's rules. Where CUDA's numbering cannot be known (mixed cards
// in its default, fastest-first order), every card that a number could mean is returned.
// AMD's cards go by ROCm's variables, and an integrated one is left out if there are others.
// Any other vendor's cards are all visible.
std::vector<device> visible_gpus(const std::vector<device>& all, const environment& variables);

}  // namespace gpumon
