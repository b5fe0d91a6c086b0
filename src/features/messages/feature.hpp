// Messages: the text that the job sent.
#pragma once

#include <vector>

#include "features/feature.hpp"
#include "model/message.hpp"

namespace gpumon {

struct messages_feature : feature {
    struct results {
        std::vector<message> messages;
        std::int64_t messages_omitted = 0;  // from the list above; the recording has them
        std::int64_t lost_marks = 0;  // messages and region edges that the channel had no room for

        static void fields(auto& self, auto visit) {
            visit("messages", self.messages);
            visit("messages_omitted", self.messages_omitted);
            visit("lost_marks", self.lost_marks);
        }
    };

    class analyser;
    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
