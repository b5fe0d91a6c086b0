#include "recording/timed_file.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "recording/number_cell.hpp"

namespace gpumon {
namespace {

constexpr std::size_t block_values = 32'768;
constexpr const char* expectation = "it should be three numbers, in order of time";

}  // namespace

timed_value_reader::timed_value_reader(const std::optional<std::string>& path,
                                       const std::vector<device>& gpus) {
    if (!path) return;
    parser_.emplace(parser{csv_reader(*path)}).csv.next();  // the header
    for (const device& gpu : gpus) parser_->indices.push_back(gpu.index);
    take_block();
}

void timed_value_reader::take_block() {
    const bool is_first = block_.empty();
    block spare = std::exchange(block_, ahead_.valid() ? ahead_.get()
                                        : is_first     ? parser_->read_block({})
                                                       : block{});
    place_ = 0;
    if (block_.size() == block_values)
        ahead_ = std::async(&parser::read_block, &*parser_, std::move(spare));
}

std::array<double, 3> timed_value_reader::parser::read_cells() {
    std::array<double, 3> numbers{};
    const auto& cells = csv.cells();
    if (cells.size() != numbers.size()) throw csv.error("it should have 3 cells");
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        numbers.at(i) = parse_number<double>(cells[i]).value_or(NAN);
        if (!(std::abs(numbers.at(i)) < 1e15)) throw csv.error(expectation);
    }
    return numbers;
}

timed_value_reader::block timed_value_reader::parser::read_block(block values) {
    values.clear();
    while (values.size() < block_values && csv.next() && !csv.is_unfinished()) {
        std::array<double, 3> numbers{};
        const char* in = csv.record().data();
        const char* const end = in + csv.record().size();
        const bool is_plain = read_plain_number(in, numbers[0]) == 0 && *in++ == ',' &&
                              read_plain_number(in, numbers[1]) == 0 && *in++ == ',' &&
                              read_plain_number(in, numbers[2]) >= 0 && in == end;
        if (!is_plain) numbers = read_cells();
        const micros t{static_cast<std::int64_t>(numbers[0])};
        if (t < std::exchange(last, t)) throw csv.error(expectation);
        const auto gpu = std::find(indices.begin(), indices.end(), numbers[1]);
        if (gpu == indices.end()) continue;  // its columns were cut from the table
        timed_value& added = values.emplace_back();
        added.t = t;
        added.slot = static_cast<std::size_t>(gpu - indices.begin());
        added.value = numbers[2];
    }
    return values;
}

}  // namespace gpumon
