#include "recording/text_input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10U;

void append_utf8(std::string& out, std::uint32_t code) {
    const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | (code >> (6 * more)));
    for (unsigned i = more; i-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace

text_input::text_input(std::string path)
    : path_(std::move(path)), file_(open_file(path_ == "-" ? "/dev/stdin" : path_, O_RDONLY)) {
    struct stat status {};
    if (!file_ || fstat(file_.get(), &status) != 0) {
        throw user_error("cannot read '{}': {}", path_, error_text(errno));
    }
    size_ = static_cast<std::uint64_t>(status.st_size);
    while (pending_.size() < block_bytes && read_block(pending_)) continue;
    recognise();
}

void text_input::recognise() {
    for (const char* magic : {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh9"}) {
        if (pending_.starts_with(magic))
            throw user_error("'{}' is compressed; unpack it first", path_);
    }
    if (pending_.starts_with("PK\x03\x04") || pending_.starts_with("\xd0\xcf\x11\xe0")) {
        throw user_error("'{}' is a workbook or an archive; save the table as CSV", path_);
    }
    if (pending_.starts_with("\xef\xbb\xbf")) pending_.erase(0, 3);
    if (pending_.starts_with("\xff\xfe")) encoding_ = encoding::utf16_little;
    if (pending_.starts_with("\xfe\xff")) encoding_ = encoding::utf16_big;
    if (encoding_ != encoding::utf8) pending_.erase(0, 2);
    const auto first_end = pending_.find_first_of("\r\n");
    const auto next = pending_.find_first_not_of(std::string_view("\r\0", 2), first_end);
    bare_cr_ = next != std::string::npos && pending_[first_end] == '\r' && pending_[next] != '\n';
}

bool text_input::read_block(std::string& out) {
    const std::size_t before = out.size();
    out.resize(before + block_bytes);
    const ssize_t got = read(file_.get(), out.data() + before, block_bytes);
    if (got < 0) throw user_error("cannot read '{}': {}", path_, error_text(errno));
    out.resize(before + static_cast<std::size_t>(got));
    read_ += static_cast<std::uint64_t>(got);
    return got > 0;
}

void text_input::convert_utf16(std::string& out) {
    const std::size_t high = encoding_ == encoding::utf16_big ? 0 : 1;
    const auto unit_at = [&](std::size_t i) {
        return std::uint32_t{static_cast<unsigned char>(pending_[i + high])} << 8U |
               static_cast<unsigned char>(pending_[i + 1 - high]);
    };
    std::size_t i = 0;
    for (; i + 2 <= pending_.size(); i += 2) {
        std::uint32_t code = unit_at(i);
        const bool is_first_half = code >> 10U == 0x36;
        if (is_first_half && i + 4 > pending_.size()) break;
        if (is_first_half && unit_at(i + 2) >> 10U == 0x37) {
            i += 2;
            code = 0x10000 + ((code & 0x3FFU) << 10U | (unit_at(i) & 0x3FFU));
        }
        append_utf8(out, code);
    }
    pending_.erase(0, i);
}

bool text_input::read_into(std::string& out) {
    const std::size_t before = out.size();
    if (encoding_ != encoding::utf8) {
        do {
            convert_utf16(out);
        } while (out.size() == before && read_block(pending_));
    } else if (pending_.empty()) {
        read_block(out);
    } else {
        out += std::exchange(pending_, {});
    }
    if (bare_cr_) std::replace(out.begin() + static_cast<long>(before), out.end(), '\r', '\n');
    return out.size() > before;
}

double text_input::progress() const {
    return size_ == 0 ? 0 : std::min(static_cast<double>(read_) / static_cast<double>(size_), 1.0);
}

}  // namespace gpumon
