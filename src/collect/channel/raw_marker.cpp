#include "collect/channel/raw_marker.hpp"

#include "base/text/unicode.hpp"

namespace gpumon {

void label_as_cut(std::string& text) {
    text.resize(without_split_character(text).size());
    text += " [cut]";
}

}  // namespace gpumon
