#include "commands/check/selftest.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "commands/compare/scratch_recorder.hpp"
#include "commands/output/console.hpp"
#include "commands/report/read_recording.hpp"
#include "commands/sampling/sampling_process.hpp"
#include "features/selftest/loads/known_loads.hpp"
#include "features/selftest/selftest_text.hpp"
#include "import/open_table.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// Returns the card to test, or its first MIG slice if it is divided.
device choose_gpu(const std::optional<std::string>& named) {
    const inventory found = survey_gpus(30s, named);
    if (found.problem)
        throw std::runtime_error(found.problem->substr(0, found.problem->find(hidden_gpus_advice)));
    const device& first = found.gpus.at(0);
    if (named && first.index != found.gpus.back().index)
        throw user_error("-g: name one GPU at a time");
    if (first.vendor != nvidia || !first.uuid)
        throw user_error("the loads run only on a working NVIDIA GPU, and {} is not one",
                         describe(first));
    return found.gpus.at(first.mig_uuids.empty() ? 0 : 1);
}

bool run_unrecorded(const selftest_options& options) {
    if (options.gpu) setenv("CUDA_VISIBLE_DEVICES", choose_gpu(options.gpu).uuid->c_str(), 1);
    bool all_ran = true;
    for (const std::string& name : options.loads) {
        const load_result result = run_load(name, options.duration);
        print(options.json ? json_line(result) : load_text(result));
        all_ran = all_ran && !result.expected.empty();
    }
    return all_ran;
}

// Records the known loads as any job is recorded: in a process of their own, through the recorder
// and its files.
std::vector<checked_reading> record_and_check(const device& gpu, micros duration,
                                              std::vector<std::string>& remarks) {
    std::vector<std::string> command = {own_program(), "selftest", "--json", "--duration",
                                        formatted("{}", to_seconds(duration))};
    for (const auto& [name, purpose] : load_names())
        command.insert(command.end(), {"--load", name});
    scratch_recorder recorder(false);
    const captured_output output =
        recorder.record({.command = command,
                         .gpus = gpu.uuid,
                         .timeout = duration * std::ssize(load_names()) + 25s},
                        {{"CUDA_VISIBLE_DEVICES", *gpu.uuid}});
    std::vector<load_result> loads;
    for (const auto line : split(output.out, '\n')) {
        if (line.starts_with('{')) loads.push_back(from_json_text<load_result>(line));
    }
    if (loads.size() < load_names().size()) {
        const std::string_view error_line = trim(output.err).substr(0, output.err.find('\n'));
        throw user_error("the load {} did not finish: {}", load_names()[loads.size()].first,
                         error_line.empty() ? "it timed out or crashed"
                                            : error_line.substr(error_line.find(' ') + 1));
    }
    recording_reader reader(open_table(recorder.table()));
    load_check check(loads, reader.facts());
    const summary run = summarise_recording(reader, record_sink::of(check));
    for (const event& each : run.events) {
        if (prominence_of(each) != prominence::routine && remarks.size() < 5)
            remarks.push_back(each.text);
    }
    return check.result(run);
}

bool run_and_check(const selftest_options& options) {
    const device gpu = choose_gpu(options.gpu);
    if (!options.json)
        print(formatted("GPU {}: {} loads of {} each\n\n", describe(gpu), load_names().size(),
                        duration_text(to_seconds(options.duration))));
    std::vector<std::string> remarks;
    const auto readings = record_and_check(gpu, options.duration, remarks);
    const auto count = [&](const char* verdict) {
        return std::count_if(readings.begin(), readings.end(),
                             [&](const checked_reading& each) { return each.verdict == verdict; });
    };
    const bool has_passed =
        count("miss") == 0 &&
        std::any_of(readings.begin(), readings.end(), [](const checked_reading& each) {
            return each.verdict == "ok" && each.expected.metric != "energy";
        });
    if (count("miss") == 0 && !has_passed)
        remarks.emplace_back(
            "this GPU gives no reading that a load can check; `gpu_monitor doctor` says why");
    if (count("miss") > 0 && options.duration < selftest_options{}.duration)
        remarks.emplace_back("in so short a --duration the readings may not catch up with a load");
    for (const std::string& remark : remarks) warn(remark);
    print(options.json ? json_text({json::object{{"passed", {has_passed}},
                                                 {"gpu", to_json(gpu)},
                                                 {"readings", to_json(readings)}}},
                                   true) +
                             '\n'
                       : formatted("{}\n{}: {} right, {} missed, {} not available\n",
                                   selftest_table(readings), has_passed ? "Passed" : "FAILED",
                                   count("ok"), count("miss"), count("absent")));
    return has_passed;
}

}  // namespace

bool selftest(const selftest_options& options) {
    try {
        return options.loads.empty() ? run_and_check(options) : run_unrecorded(options);
    } catch (const interruption& by) {
        die_by(by.signal);
    }
}

}  // namespace gpumon
