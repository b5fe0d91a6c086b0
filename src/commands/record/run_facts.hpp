// Puts together what a recording says of its run.
#pragma once

#include "commands/sampling/discovery.hpp"
#include "commands/sampling/protocol.hpp"
#include "model/run.hpp"

namespace gpumon {

run_facts facts_for(const sampling_request& request, const std::vector<std::string>& command,
                    const job_start& start);
// Each whole GPU gets the original tool's columns, whether or not it supports them.
void set_gpus(run_facts& facts, std::vector<device> gpus);

}  // namespace gpumon
