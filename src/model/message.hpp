// A line of text that the job sent.
#pragma once

#include <string>

#include "model/record.hpp"

namespace gpumon {

struct message {
    // A message also gets a row of the main table.
    static constexpr record_traits traits{.file = "messages.jsonl",
                                          .is_file_always_created = true,
                                          .at_size_limit = size_policy::drop_when_rows_thin};

    micros t{};
    std::string text;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("text", self.text);
    }
};

}  // namespace gpumon
