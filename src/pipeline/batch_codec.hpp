// A batch as bytes, for the trip between two processes of the same build.
#pragma once

#include "pipeline/batch.hpp"

namespace gpumon {

std::string encode_batch(const batch& gathered);
// Throws if the bytes are not a batch.
batch decode_batch(std::string_view bytes);

}  // namespace gpumon
