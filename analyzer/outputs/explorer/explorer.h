#pragma once

#include "heap/selectors.h"
#include "outputs/page/page_data.h"
#include "outputs/page/page_json.h"
#include "questions/common/heap_index.h"

namespace mi {

// The state behind `mi explore`: the page, and the answers to its requests about the last snapshot, which
// web/server.js describes. Whatever would make each request noticeably slow is done once, at the start. Only
// one thread at a time may use it.
//
// A set is written in one of these ways. A wrong one throws an Error.
//
//     type:Page root:g_cache     selectors, as on the command line
//     types/3                    what a row of a list or tree in the page's data stands for
//     node/1234                  one object or root
//     below/1234                 the nodes whose nearest dominator that is
class Explorer {
public:
    Explorer(const std::vector<std::string>& files, const HeapOptions& options);

    std::shared_ptr<const std::string> page() const { return page_; }
    std::vector<std::string> notes() const { return series_.moments.back().caveats.all_notes(); }

    // The set's totals and places, and a screenful of its objects by descending retained size, after the
    // first `skipped`.
    Json objects(const std::string& set, uint64_t skipped);
    // What it reaches and what it retains.
    Json size(const std::string& set);
    // The set's object that retains most, with up to `limit` rows in each list.
    Json object(const std::string& set, size_t limit);

private:
    const Selection& selection_of(const std::string& set);
    Selection find_members(const std::string& set);
    Json member_json(Node node);
    Json path_json(Node node);
    Json dominated_json(Node node, size_t limit);
    Json fields_json(Node object);

    const Series series_;
    Heap& heap_ = *series_.heap;
    Names& names_ = *series_.names;
    const PathsToAll paths_{heap_, names_};
    std::optional<HeapIndex> index_;
    PageSets sets_;
    std::shared_ptr<const std::string> page_;
    // The page asks several things about one set in a row.
    std::optional<std::pair<std::string, Selection>> latest_;
};

}  // namespace mi
