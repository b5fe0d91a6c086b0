// Lines up cells in columns for a terminal.
#pragma once

#include <string>
#include <vector>

namespace gpumon {

class text_table {
public:
    // One letter for each column: 'l' or 'r'. Further columns take the last.
    explicit text_table(std::string alignment) : alignment_(std::move(alignment)) {}

    void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
    std::size_t size() const { return rows_.size(); }
    std::string text() const;

private:
    std::string alignment_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace gpumon
