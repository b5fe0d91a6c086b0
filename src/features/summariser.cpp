#include "features/summariser.hpp"

#include "base/text/secrets.hpp"

namespace gpumon {
namespace {

template <typename Analyser>
Analyser make_analyser(const run_facts& facts) {
    if constexpr (std::is_constructible_v<Analyser, const run_facts&>) {
        return Analyser(facts);
    } else {
        return Analyser();
    }
}

template <typename... Features>
struct analysers_of {
    static auto make(const run_facts& facts) {
        return std::tuple(make_analyser<typename Features::analyser>(facts)...);
    }
};

}  // namespace

summariser::summariser(run_facts facts)
    : state_(std::move(facts)),
      analysers_(features::applied_to<analysers_of>::make(state_.facts())) {}

void summariser::settle(micros until) {
    if (until <= settled_) return;
    settled_ = until;
    const auto offer = [&](auto& analyser) {
        if constexpr (requires { analyser.settle(until, state_); }) analyser.settle(until, state_);
    };
    std::apply([&](auto&... each) { (offer(each), ...); }, analysers_);
    state_.settle(until);
}

summary summariser::result() const {
    const run_end end = state_.end();
    summary run;
    static_cast<run_outcome&>(run) = {end.exit_code, end.signal, end.timed_out, state_.has_ended(),
                                      end.elapsed};
    run.command = masked_arguments(state_.facts().command);  // Release 1.0.0 recorded secrets.
    run.user_s = end.user_s;
    run.system_s = end.system_s;
    for (const device& gpu : state_.facts().gpus)
        run.gpus.push_back({{}, state_.facts().host, gpu.index, gpu.mig, gpu.uuid, gpu.name});
    const auto offer = [&](const auto& analyser) {
        if constexpr (requires { analyser.finish(run, state_); }) analyser.finish(run, state_);
    };
    std::apply([&](const auto&... each) { (offer(each), ...); }, analysers_);
    return run;
}

}  // namespace gpumon
