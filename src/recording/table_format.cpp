#include "recording/table_format.hpp"

#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"
#include "model/throttle.hpp"

namespace gpumon {
namespace {

void append_reading(std::string& out, metric id, std::optional<double> value) {
    if (!value) return;
    if (id == metric::throttle) {
        out += throttle_text(static_cast<std::uint32_t>(*value));
    } else {
        append_number(out, *value);
    }
}

}  // namespace

table_format::table_format(const run_facts& run, std::vector<column> columns)
    : columns_(std::move(columns)), pid_(run.pid ? std::to_string(*run.pid) : "") {
    for (const auto& each : columns_) header_ += column_name(each, run) + ',';
    header_.back() = '\n';
}

void table_format::append_row(std::string& out, std::uint64_t index, const row& sample) const {
    for (const auto& each : columns_) {
        switch (each.role) {
            case column_role::index: out += std::to_string(index); break;
            case column_role::date: out += std::to_string(sample.date); break;
            case column_role::elapsed_time: out += std::to_string(sample.t.count()); break;
            case column_role::pid: out += pid_; break;
            case column_role::host: append_reading(out, each.id, sample.host[each.id]); break;
            case column_role::gpu:
                append_reading(out, each.id, sample.gpu(each.slot, each.id));
                break;
            case column_role::message:
            case column_role::unknown: break;
        }
        out += ',';
    }
    out.back() = '\n';
}

void table_format::append_message(std::string& out, std::int64_t date, micros t,
                                  std::string_view text) const {
    for (const auto& each : columns_) {
        if (each.role == column_role::date) out += std::to_string(date);
        if (each.role == column_role::elapsed_time) out += std::to_string(t.count());
        if (each.role == column_role::message) append_text_cell(out, text);
        out += ',';
    }
    out.back() = '\n';
}

}  // namespace gpumon
