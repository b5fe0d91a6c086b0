#include "commands/report/report.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "commands/output/console.hpp"
#include "commands/output/output_file.hpp"
#include "commands/output/progress_line.hpp"
#include "commands/report/merge.hpp"
#include "features/charts/chart_data.hpp"
#include "features/page.hpp"
#include "features/perfetto/perfetto_writer.hpp"
#include "features/ranks/job_page.hpp"
#include "features/ranks/job_text.hpp"
#include "features/summariser.hpp"
#include "import/open_table.hpp"
#include "pipeline/threaded_sink.hpp"
#include "recording/destination.hpp"
#include "recording/layout.hpp"
#include "recording/reader.hpp"

namespace gpumon {
namespace {

// Where the run had to leave records out, its own totals are the exact ones. They only count the
// messages, and have no trends.
summary with_totals(summary read, const recording_reader& reader) {
    const auto saved = reader.totals();
    if (!saved) return read;
    summary totals;
    try {
        totals = from_json_text<summary>(*saved);
    } catch (const std::runtime_error& error) {
        throw user_error("the {} of '{}' is damaged: {}", folder_file::totals,
                         reader.table().path(), error.what());
    }
    totals.messages = std::move(read.messages);
    totals.messages_omitted =
        std::max(read.messages_omitted, totals.messages_omitted - std::ssize(totals.messages));
    if (!std::ranges::equal(totals.gpus, read.gpus, {}, &gpu_summary::label, &gpu_summary::label)) {
        throw user_error(
            "'{}' has other GPUs than its {}; remove that file to report on the table as it is",
            reader.table().path(), folder_file::totals);
    }
    for (std::size_t slot = 0; slot < read.gpus.size(); ++slot)
        totals.gpus[slot].trends = std::move(read.gpus[slot].trends);
    return totals;
}

summary summarise(recording_reader& reader, record_sink others,
                  void (*play)(recording_reader&, record_sink&)) {
    summariser fold(reader.facts());
    if (reader.end()) fold.ends(*reader.end());
    others.connect(fold);
    play(reader, others);
    summary result = fold.result();
    result.complete = reader.is_complete();
    return with_totals(std::move(result), reader);
}

void play_on_two_threads(recording_reader& reader, record_sink& sinks) {
    threaded_sink aside(sinks);
    progress_line progress;
    reader.replay(record_sink::of(aside), [&](std::uint64_t rows) {
        if (!progress.is_due()) return;
        const double share = reader.table().progress();
        progress.show(share > 0 ? formatted("reading: {:.0f}%", share * 100)
                                : formatted("reading: {} rows", rows));
    });
    aside.finish();
}

// `report --html gpu.csv` is an easy slip.
void check_target(const std::string& path, const std::string& table) {
    const std::string folder = folder_of(table) + '/';
    if (is_same_file(path, table) || path.ends_with(".csv") ||
        std::ranges::any_of(folder_file::all(),
                            [&](const char* name) { return is_same_file(path, folder + name); })) {
        throw user_error(
            "writing '{}' would replace a recording; name the output first, as in report --html "
            "report.html gpu.csv",
            path);
    }
}

std::string report_on_ranks(const report_options& options) {
    if (options.perfetto || options.style != result_style::standard)
        throw user_error("--perfetto and --result-style take one recording at a time");
    std::optional<output_file> page_file;
    if (options.html) {
        for (const std::string& table : options.paths) check_target(*options.html, table);
        page_file.emplace(*options.html);
    }
    const job_summary job = merge_recordings(options.paths, options.interval);
    if (page_file) {
        page_file->write(html_job_page(job));
        page_file->commit();
        if (destination::descriptor_named(*options.html) == STDOUT_FILENO) return "";
    }
    return options.json ? json_text(to_json(job), true) + '\n' : job_text(job);
}

}  // namespace

summary summarise_recording(const std::string& path) {
    recording_reader reader(open_table(path));
    return summarise(reader, {}, play_on_two_threads);
}

summary summarise_quietly(recording_reader& reader, record_sink also) {
    return summarise(reader, std::move(also),
                     [](recording_reader& from, record_sink& to) { from.replay(to); });
}

std::string report(const report_options& options) {
    if (options.paths.size() > 1 || is_folder_of_recordings(options.paths.at(0)))
        return report_on_ranks(options);
    recording_reader reader(open_table(options.paths[0], options.interval));
    record_sink pictures;
    bool takes_stdout = false;
    const auto open = [&](std::optional<output_file>& file, const std::string& path) {
        check_target(path, reader.table().path());
        takes_stdout = takes_stdout || destination::descriptor_named(path) == STDOUT_FILENO;
        file.emplace(path);
    };
    std::optional<output_file> page_file;
    std::optional<chart_data> shape;
    if (options.html) {
        open(page_file, *options.html);
        pictures.connect(shape.emplace(reader.facts()));
    }
    std::optional<output_file> trace_file;
    std::optional<perfetto_writer> trace;
    if (options.perfetto) {
        open(trace_file, *options.perfetto);
        pictures.connect(trace.emplace(reader.facts(),
                                       [&](std::string_view bytes) { trace_file->write(bytes); }));
    }

    const summary result = summarise(reader, pictures, play_on_two_threads);
    if (shape) {
        shape->finish(result.elapsed);
        page_file->write(html_page(result, *shape));
        page_file->commit();
    }
    if (trace) {
        trace->finish(result);
        trace_file->commit();
    }
    if (takes_stdout) return "";
    if (options.json) return json_text(to_json(result), true) + '\n';
    return text_summary(result, options.style, shows_sparklines());
}

}  // namespace gpumon
