#include "features/watch/top_view.hpp"

#include <algorithm>

#include "base/text/escape.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"
#include "model/throttle.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

// A GPU's block needs this many lines for its title, its gauges and one line of notes. With two
// more lines, the notes are shown in full.
constexpr std::size_t min_block_lines = 5;
constexpr const char* bold = "\x1b[1m";
constexpr const char* yellow = "\x1b[33m";
constexpr const char* cyan = "\x1b[36m";

constexpr auto gauges = std::to_array<std::pair<metric, const char*>>({
    {metric::util, "util"},
    {metric::sm_active, "SM"},
    {metric::tensor_active, "tensor"},
    {metric::dram_active, "DRAM"},
    {metric::pcie_rx, "PCIe in"},
    {metric::pcie_tx, "PCIe out"},
});

std::string reading_text(const gpu_state& gpu, metric id) {
    const auto value = gpu.values[id];
    return !value                          ? "-"
           : about(id).unit == unit::ratio ? formatted("{:.0f}%", *value * 100)
                                           : quantity_text(id, *value);
}

std::string memory_text(const gpu_state& gpu) {
    const auto used = gpu.values[metric::memory_usage];
    const auto total = gpu.values[metric::memory_total];
    return used && total ? formatted("{:.1f}/{:.0f} GB", *used / 1e9, *total / 1e9) : "-";
}

std::string trouble_text(const gpu_state& gpu) {
    if (gpu.facts.fault) return "unusable: " + *gpu.facts.fault;
    const double mask = gpu.values[metric::throttle].value_or(0);
    return mask > 0 ? "throttled: " + throttle_text(static_cast<std::uint32_t>(mask)) : "";
}

class frame {
public:
    frame(const top_scene& scene, const top_screen& screen)
        : scene_(scene), screen_(screen), states_(scene.past.states(scene.gpus, scene.now)) {}

    std::vector<std::string> lines() && {
        add(scene_.title, bold);
        if (scene_.warning) add(*scene_.warning, yellow);
        const std::size_t room = screen_.lines - lines_.size();
        if (states_.empty()) {
            add("waiting for the GPU driver");
        } else if (room / min_block_lines >= states_.size()) {
            for (std::size_t slot = 0; slot < states_.size(); ++slot)
                add_block(slot, room / states_.size());
        } else {
            add_table(room);
        }
        return std::move(lines_);
    }

private:
    void add(std::string_view text, const char* tone = nullptr) {
        if (lines_.size() >= screen_.lines) return;
        std::string line(prefix_of_width(for_terminal(text), screen_.columns));
        line.erase(line.find_last_not_of(' ') + 1);
        lines_.push_back(tone != nullptr && screen_.has_colour ? tone + line + "\x1b[0m" : line);
    }

    // Returns a sparkline of a metric's recent values, with the newest on the right.
    std::string history(std::size_t slot, metric id, std::size_t width) const {
        const auto& rows = scene_.past.rows();
        std::vector<std::optional<double>> values(width);
        for (std::size_t back = 1; back <= std::min(width, rows.size()); ++back)
            values[width - back] = rows[rows.size() - back].gpu(slot, id);
        return sparkline(values,
                         about(id).unit == unit::ratio
                             ? 1
                             : scene_.gpus[slot].peak_pcie_bytes_per_s.value_or(32e9),
                         screen_.has_utf8);
    }

    std::string users_text(const gpu_state& gpu) const {
        std::vector<std::string> parts;
        for (std::size_t i = 0; i < std::min<std::size_t>(gpu.users.size(), 8); ++i) {
            const gpu_user& user = gpu.users[i];
            parts.push_back(
                formatted("{} {}{}", user.pid, scene_.process_name(user.pid),
                          std::isnan(user.bytes) ? "" : ' ' + si_text(user.bytes, "B")));
        }
        return (parts.size() > 2 ? formatted("({}) ", gpu.users.size()) : "") + join(parts, ", ");
    }

    void add_notes(std::size_t slot, const char* indent) {
        const gpu_state& gpu = states_[slot];
        const verdict judged = scene_.past.judge(gpu.facts, slot, scene_.now);
        std::vector<std::string> notes = {judged.findings.empty() ? "" : judged.findings[0].id,
                                          trouble_text(gpu), users_text(gpu)};
        std::erase(notes, "");
        add(indent + join(notes, "; "), cyan);
    }

    void add_block(std::size_t slot, std::size_t room) {
        const std::size_t first = lines_.size();
        const gpu_state& gpu = states_[slot];
        std::vector<std::string> head = {"GPU " + gpu.facts.label(),
                                         shortened(gpu.facts.name.value_or("-"), 26),
                                         reading_text(gpu, metric::power),
                                         reading_text(gpu, metric::temp),
                                         memory_text(gpu),
                                         gpu.facts.is_divided     ? "(whole card)"
                                         : gpu.facts.power_remark ? "(shared power)"
                                                                  : "-"};
        std::erase(head, "-");
        add(join(head, "  "), bold);
        const std::size_t width = std::max<std::size_t>(screen_.columns / 2, 22) - 21;
        for (std::size_t i = 0; !gpu.facts.is_divided && i < gauges.size(); i += 2) {
            std::string line;
            for (const auto& [id, name] : {gauges.at(i), gauges.at(i + 1)})
                line += formatted("  {:8}{:>10} {}", name, reading_text(gpu, id),
                                  history(slot, id, width));
            add(line);
        }
        if (room < min_block_lines + 2) return add_notes(slot, "  ");
        if (const std::string trouble = trouble_text(gpu); !trouble.empty())
            add("  " + trouble, yellow);
        if (!gpu.users.empty()) add("  processes " + users_text(gpu));
        const verdict judged = scene_.past.judge(gpu.facts, slot, scene_.now);
        if (judged.findings.empty()) return;
        const std::string text = wrap(judged.findings[0].id + ": " + judged.findings[0].text,
                                      std::max<std::size_t>(screen_.columns, 20), "  ");
        const auto parts = split(text, '\n');
        for (std::size_t i = 0; i + 1 < parts.size() && lines_.size() - first < room; ++i)
            add(parts[i], cyan);
    }

    void add_table(std::size_t room) {
        const bool has_notes = room > 2 * states_.size();
        const std::size_t shown =
            room > states_.size() ? states_.size() : std::max<std::size_t>(room, 2) - 2;
        text_table gpu_table("lr");
        gpu_table.add({"GPU", "util", "SM", "tensor", "DRAM", "PCIe in", "power", "memory"});
        for (const gpu_state& gpu : states_) {
            gpu_table.add(
                {gpu.facts.label(), reading_text(gpu, metric::util),
                 reading_text(gpu, metric::sm_active), reading_text(gpu, metric::tensor_active),
                 reading_text(gpu, metric::dram_active), reading_text(gpu, metric::pcie_rx),
                 reading_text(gpu, metric::power), memory_text(gpu)});
        }
        const std::string text = gpu_table.text();
        const auto rows = split(text, '\n');
        const std::size_t width = screen_.columns - std::min(screen_.columns, rows[0].size() + 2);
        add(std::string(rows[0]) + "  history", bold);
        for (std::size_t slot = 0; slot < shown; ++slot) {
            const gpu_state& gpu = states_[slot];
            const std::string trouble = trouble_text(gpu);
            add(formatted(
                    "{}{} {}", rows[slot + 1], trouble.empty() ? " " : "!",
                    history(slot, gpu.values[metric::sm_active] ? metric::sm_active : metric::util,
                            width)),
                trouble.empty() ? nullptr : yellow);
            if (has_notes) add_notes(slot, "     ");
        }
        if (shown < states_.size())
            add(formatted("and {} more; choose with -g", states_.size() - shown));
    }

    const top_scene& scene_;
    const top_screen& screen_;
    std::vector<gpu_state> states_;
    std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> top_frame(const top_scene& scene, const top_screen& screen) {
    return frame(scene, screen).lines();
}

}  // namespace gpumon
