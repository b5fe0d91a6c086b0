// The records that a collector has gathered since it was last asked.
#pragma once

#include <vector>

#include "pipeline/record_types.hpp"

namespace gpumon {

class batch {
public:
    micros until{};  // no later batch holds an earlier row

    template <listed_record Record>
    std::vector<Record>& all() {
        return std::get<list<Record>>(lists_);
    }
    template <listed_record Record>
    const std::vector<Record>& all() const {
        return std::get<list<Record>>(lists_);
    }

    template <listed_record Record>
    void add(Record record) {
        all<Record>().push_back(std::move(record));
    }

    // These two call a generic lambda with every record, type by type.
    void for_each(auto visit) const {
        record_types::for_each([&]<typename Record>() {
            for (const Record& record : all<Record>()) visit(record);
        });
    }
    void erase_if(auto is_unwanted) {
        record_types::for_each(
            [&]<typename Record>() { std::erase_if(all<Record>(), is_unwanted); });
    }

    std::size_t size() const {
        return std::apply([](const auto&... lists) { return (lists.size() + ...); }, lists_);
    }
    void clear() {
        std::apply([](auto&... lists) { (lists.clear(), ...); }, lists_);
    }

private:
    template <typename Record>
    using list = std::vector<Record>;

    record_types::tuple_of<list> lists_;
};

}  // namespace gpumon
