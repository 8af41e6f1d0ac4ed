// `mi history`: what happened before one snapshot. Times are milliseconds since the program started.
#pragma once

#include "questions/common/answer.h"
#include "questions/history/ages.h"

namespace mi {

struct PeakSite {
    CallFrame site;
    Amount amount;
};

struct BusySite {
    CallFrame site;
    format::Estimate all, short_lived;
    uint64_t samples = 0;
};

struct HistoryReview {
    Process process;
    std::string missing;  // a sentence, if the snapshot has no history
    uint64_t duration = 0, size = 0;
    std::vector<uint64_t> timeline;  // the highest size in each of a series of equal intervals

    uint64_t peak = 0, peak_time = 0;
    bool is_at_peak = false;  // then its sites are exact
    std::vector<PeakSite> peak_sites;

    format::Estimate allocated;
    uint64_t samples = 0;
    std::vector<BusySite> sites;  // the top sites by count and by bytes, sorted by descending count

    std::string missing_ages;  // a sentence
    std::vector<HolderAges> holders;
};

HistoryReview review_history(Heap& heap, Names& names, size_t limit);

// By stack. They are exact if the snapshot was taken at the peak.
std::vector<Amount> amounts_at_peak(const Heap& heap);
std::vector<Amount> amounts_ever_allocated(const Snapshot& snapshot);

// For the summary: steady growth of one of these holders, and a peak far above the present size.
std::vector<std::string> sentences_on_history(Heap& heap, const TopHolders& holders);

void write_text(const HistoryReview& review, const Context& context, Screen& screen);
Json json_of(const HistoryReview& review);

}  // namespace mi
