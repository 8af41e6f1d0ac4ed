#pragma once

#include "snapshot/element.h"
#include "snapshot/snapshot.h"

namespace mi {

// The contents of one <edges> block. Like an ObjectBlock, it is converted on any thread.
class EdgeBlock {
public:
    void parse(pugi::xml_node block);
    void append_to(SnapshotFile& snapshot) const;

private:
    void parse_list(pugi::xml_attribute list, DeclaredEdge edge);

    std::vector<DeclaredEdge> edges_;
    std::vector<RemoteEdge> remote_edges_;
    std::vector<RemoteHold> remote_holds_;
};

}  // namespace mi
