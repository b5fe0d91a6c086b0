// One file of a recording's folder, as a source of records in time order.
#pragma once

#include <future>

#include "pipeline/time_order.hpp"
#include "recording/json_lines.hpp"
#include "recording/record_line.hpp"

namespace gpumon {

// A damaged line costs only itself: it is skipped, and the first few become events.
class skipped_lines {
public:
    void add(const std::runtime_error& error) {
        if (++count_ <= max_events) add_event(std::string(error.what()) + "; it is skipped");
    }
    void add_total(const std::string& path) {
        if (count_ > max_events)
            add_event(path + ": " + std::to_string(count_) + " lines in all are skipped");
    }
    std::vector<event> take_events() { return std::exchange(events_, {}); }

private:
    static constexpr std::size_t max_events = 100;

    void add_event(std::string text) { events_.push_back({{}, event_kind::gap, std::move(text)}); }

    std::size_t count_ = 0;
    std::vector<event> events_;
};

// Turns a file's lines into blocks of records.
template <typename Record>
class alignas(64) record_parser {
public:
    struct block {
        std::vector<Record> records;
        std::vector<event> remarks;
        bool is_last = false;
    };

    record_parser(const std::string& path, gpu_indices gpus)
        : path_(path), lines_(path), gpus_(std::move(gpus)) {
        if constexpr (is_csv) column_count_ = lines_.next() ? lines_.cells().size() : 0;
    }

    // `spare` is an earlier block, whose memory is used again.
    block read_block(block spare) {
        std::vector<Record>& records = spare.records;
        records.clear();
        if constexpr (Record::traits.arrives == arrival::unordered) {
            for (Record record{}; records.empty() && read(record);)
                records = window_.add(std::exchange(record, {}));
            if (is_at_end_) records = window_.take_rest();
        } else {
            bytes_read_ = 0;
            while (bytes_read_ < block_bytes && read(records.emplace_back())) continue;
            if (is_at_end_) records.pop_back();
        }
        if (is_at_end_) skipped_.add_total(path_);
        return {std::move(records), skipped_.take_events(), is_at_end_};
    }

    // Instead of blocks: gives `visit` the text of each line that is not skipped, in the file's
    // order, for as long as it returns true. Returns the remarks.
    std::vector<event> visit_lines(auto visit) {
        for (bool is_wanted = true; is_wanted;) {
            const auto line = next_line();
            if (!line) break;
            try {
                Record record{};
                parse(*line, record);
            } catch (const std::runtime_error& error) {
                skipped_.add(error);
                continue;
            }
            is_wanted = visit(*line);
        }
        skipped_.add_total(path_);
        return skipped_.take_events();
    }

private:
    static constexpr bool is_csv = Record::traits.has_csv_file();
    static constexpr std::size_t block_bytes = std::size_t{640} << 10U;

    // Fills a record that has its defaults. Returns false at the end of the file.
    bool read(Record& record) {
        while (const auto line = next_line()) {
            bytes_read_ += line->size();
            try {
                if (parse(*line, record)) return true;
            } catch (const std::runtime_error& error) {
                skipped_.add(error);
            }
            record = {};
        }
        is_at_end_ = true;
        return false;
    }

    std::optional<std::string_view> next_line() {
        if constexpr (is_csv) {
            if (!lines_.next() || lines_.is_unfinished()) return std::nullopt;
            return lines_.record();
        } else {
            return lines_.next();
        }
    }

    // Returns false for a record of a GPU whose columns have been cut from the table.
    bool parse([[maybe_unused]] std::string_view line, Record& record) {
        if constexpr (is_csv) {
            if (!read_csv_line(lines_, column_count_, gpus_, record)) return false;
        } else {
            try {
                from_json(parse_json(line), record);
            } catch (const std::runtime_error& error) {
                throw lines_.error(error.what());
            }
        }
        check(record);
        return true;
    }

    void check(const Record& record) {
        if constexpr (requires { record.t; }) {
            if (!record_line_detail::is_in_range(record.t))
                throw lines_.error("its time is out of range");
        }
        if constexpr (requires { record.is_possible(); }) {
            if (!record.is_possible()) throw lines_.error("it has a value that cannot be true");
        }
        if constexpr (is_csv && Record::traits.arrives != arrival::unordered) {
            if (time_of(record) < last_time_) throw lines_.error("its time goes backwards");
            last_time_ = time_of(record);
        }
    }

    std::string path_;
    std::conditional_t<is_csv, csv_reader, json_line_reader> lines_;
    gpu_indices gpus_;
    std::size_t column_count_ = 0;
    std::size_t bytes_read_ = 0;
    nanos last_time_ = nanos::min();
    bool is_at_end_ = false;
    sorting_window<Record> window_;
    skipped_lines skipped_;
};

// A long file is parsed ahead on another thread: with 8 GPUs, power.csv alone has 40 lines for each
// of the table's.
template <typename Record>
class record_file final : public record_source {
public:
    // `remarks` gets an event for each line that is skipped.
    record_file(const std::string& path, gpu_indices gpus, std::vector<event>& remarks)
        : parser_(path, std::move(gpus)), remarks_(remarks) {
        take(parser_.read_block({}));
    }

    nanos next_time() const override {
        return place_ < block_.records.size() ? time_of(block_.records[place_]) : exhausted;
    }

    void send_until(nanos last, const record_sink& sink) override {
        while (next_time() <= last) {
            sink.add(block_.records[place_]);
            if (++place_ == block_.records.size() && !block_.is_last) take(ahead_.get());
        }
    }

private:
    using block = typename record_parser<Record>::block;

    void take(block next) {
        block spare = std::exchange(block_, std::move(next));
        place_ = 0;
        remarks_.insert(remarks_.end(), block_.remarks.begin(), block_.remarks.end());
        if (!block_.is_last)
            ahead_ = std::async(&record_parser<Record>::read_block, &parser_, std::move(spare));
    }

    record_parser<Record> parser_;
    std::vector<event>& remarks_;
    block block_;
    std::size_t place_ = 0;
    std::future<block> ahead_;  // declared last, since its destructor waits for the thread
};

}  // namespace gpumon
