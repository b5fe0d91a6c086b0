#include "collect/channel/raw_marker.hpp"

namespace gpumon {

void mark_as_cut(std::string& text) {
    for (std::size_t back = 1; back <= 3 && back <= text.size(); ++back) {
        const auto byte = static_cast<unsigned char>(text[text.size() - back]);
        if ((byte & 0xC0U) == 0x80) continue;
        const std::size_t length = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
        if (length > back) text.resize(text.size() - back);
        break;
    }
    text += " [cut]";
}

}  // namespace gpumon
