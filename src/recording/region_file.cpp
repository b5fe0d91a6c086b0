#include "recording/region_file.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"

namespace gpumon {
namespace {

// In the order of region_edge::kind.
constexpr std::array<std::string_view, 3> edge_names = {"begin", "end", "cut"};
constexpr std::int64_t latest_ns = INT64_MAX / 2;

}  // namespace

void append_edge(std::string& out, const region_edge& edge) {
    out.append(std::to_string(edge.t.count())) += ',';
    out.append(edge_names.at(static_cast<std::size_t>(edge.is))) += ',';
    out.append(std::to_string(edge.pass)) += ',';
    if (edge.is != region_edge::kind::begin) {
        out += ",,\n";
        return;
    }
    out.append(std::to_string(edge.pid)) += ',';
    out.append(std::to_string(edge.thread)) += ',';
    append_text_cell(out, edge.name);
    out += '\n';
}

region_reader::region_reader(const std::optional<std::string>& path) {
    if (!path) return;
    csv_.emplace(*path).next();  // the header
    advance();
}

void region_reader::advance() {
    if (!csv_->next() || csv_->is_unfinished()) return csv_.reset();
    const auto& cells = csv_->cells();
    if (cells.size() < 6) throw csv_->error("it should have 6 cells");
    const auto ns = parse_number<std::int64_t>(cells[0]);
    const auto* kind = std::find(edge_names.begin(), edge_names.end(), cells[1]);
    const auto pass = parse_number<std::uint64_t>(cells[2]);
    if (!ns || *ns < edge_.t.count() || *ns > latest_ns || kind == edge_names.end() || !pass) {
        throw csv_->error("it should be a time, an edge and a pass's number, in order of time");
    }
    edge_.t = nanos{*ns};
    edge_.is = static_cast<region_edge::kind>(kind - edge_names.begin());
    edge_.pass = *pass;
    edge_.pid = parse_number<int>(cells[3]).value_or(0);
    edge_.thread = parse_number<int>(cells[4]).value_or(0);
    edge_.name = cell_text(cells[5]);
}

}  // namespace gpumon
