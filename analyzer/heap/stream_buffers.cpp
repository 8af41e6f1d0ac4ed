#include "heap/stream_buffers.h"

#include <set>

namespace mi {
namespace {

// The offsets of _IO_buf_base, _IO_buf_end and _chain, which are part of glibc's ABI.
constexpr uint64_t buffer_start_field = 56, buffer_end_field = 64, next_stream_field = 104;

Edge edge_at(const References& references, Node source, uint64_t from) {
    for (Edge edge = references.first[source]; edge < references.first[source + 1]; edge++) {
        if (references.from[edge] == from) return edge;
    }
    return none;
}

// `stream` is what References::from has for the FILE's first byte.
void doubt_buffer_of(const References& references, Node source, uint64_t stream, Reasons& reasons) {
    const Edge start = edge_at(references, source, stream + buffer_start_field),
               end = edge_at(references, source, stream + buffer_end_field);
    if (start == none || end == none || references.target[start] != references.target[end]) return;
    const Node buffer = references.target[start];
    for (Edge edge = references.first[buffer]; edge < references.first[buffer + 1]; edge++) {
        if (references.from[edge] >= references.into[start] && references.from[edge] < references.into[end] &&
            reasons.strength(edge) == Strength::unknown)
            reasons.of_edge[edge] = Reasons::plain(EdgeRule::may_be_left_over);
    }
}

}  // namespace

// The list of open streams starts with those on the heap, and ends with the three standard ones.
void doubt_stream_buffers(const Snapshot& snapshot, const References& references, const Roots& roots,
                          Reasons& reasons) {
    std::set<Node> listed;
    for (Node node = snapshot.objects.count(); const Root& root : roots.list) {
        const Node source = node++;
        const std::string_view name =
            root.symbol != nullptr && root.whole == none ? root.symbol->name : std::string_view();
        if (name.starts_with("_IO_2_1_std")) doubt_buffer_of(references, source, root.address, reasons);
        for (Edge link = name == "_IO_list_all" ? edge_at(references, source, root.address) : none;
             link != none && listed.insert(references.target[link]).second;
             link = edge_at(references, references.target[link], references.into[link] + next_stream_field))
            doubt_buffer_of(references, references.target[link], references.into[link], reasons);
    }
}

}  // namespace mi
