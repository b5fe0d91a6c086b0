// Makes the calls of NVTX's payload extension that we record, through the official header.
#include <nvtx3/nvToolsExtPayload.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

namespace {

nvtxPayloadSchemaEntry_t entry(std::uint64_t type, std::uint64_t flags = 0,
                               std::uint64_t length = 0, std::uint64_t offset = 0) {
    return {flags, type, "field", nullptr, length, offset, nullptr, nullptr};
}

std::uint64_t schema(nvtxDomainHandle_t domain,
                     const std::vector<nvtxPayloadSchemaEntry_t>& entries, std::uint64_t id = 0) {
    nvtxPayloadSchemaAttr_t described{};
    described.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                          NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                          NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                          (id != 0 ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0);
    described.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
    described.entries = entries.data();
    described.numEntries = entries.size();
    described.schemaId = id;
    return nvtxPayloadSchemaRegister(domain, &described);
}

}  // namespace

int main() {
    constexpr std::uint64_t message = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE;
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");

    const int rank = 3;
    const nvtxPayloadData_t nameless{schema(domain, {entry(NVTX_PAYLOAD_ENTRY_TYPE_INT)}),
                                     sizeof rank, &rank};

    const struct {
        int rank;
        const char* name;
    } padded{rank, "pointer"};
    const nvtxPayloadData_t pointer{NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, sizeof padded, &padded};
    schema(domain,
           {entry(NVTX_PAYLOAD_ENTRY_TYPE_INT), entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, message)},
           pointer.schemaId);

    const nvtxPayloadData_t embedded{
        schema(domain, {entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, 0, 2),
                        entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, message, 8, 2)}),
        12, "..embedded.."};

    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(domain, "registered");
    const nvtxPayloadData_t registered{
        schema(domain, {entry(NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE, message)}),
        sizeof(void*), static_cast<const void*>(&handle)};

    // NCCL pushes through the core API, and pops with a payload.
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = "ncclCommInitRank";
    const bool nests = nvtxDomainRangePushEx(domain, &event) == 0 &&
                       nvtxRangePushPayload(domain, &pointer, 1) == 1 &&
                       nvtxDomainRangePop(domain) == 1 &&
                       nvtxRangePopPayload(domain, &nameless, 1) == 0 &&
                       nvtxRangePopPayload(domain, &nameless, 1) < 0;

    const nvtxRangeId_t range = nvtxRangeStartPayload(domain, &embedded, 1);
    std::thread(nvtxRangeEndPayload, domain, range, &nameless, 1).join();
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, &nameless, 1));

    const std::array several = {pointer, registered, nameless};
    nvtxMarkPayload(domain, several.data(), several.size());
    const nvtxPayloadData_t cut_short{pointer.schemaId, sizeof padded - 1, &padded};
    nvtxMarkPayload(domain, &cut_short, 1);
    // A schema's id means nothing in another domain.
    nvtxMarkPayload(nullptr, &pointer, 1);
    return nests && nvtxDomainIsEnabled(domain) == 1 ? 0 : 1;
}
