// A filter in front of a scanner. It removes the ranges that the hooks have skipped, and the pieces, which
// are objects of their own.
#pragma once

#include "scan/objects.h"
#include "scan/scanner.h"

namespace mi::scan {

class Sieve final : public Scanner {
public:
    Sieve(AddressSpace& space, const Objects& objects, Scanner& scanner)
        : Scanner(space), objects_(objects), scanner_(scanner) {}

    void start_root(const format::RootRecord& root) override { scanner_.start_root(root); }

    void scan(Range range, uintptr_t origin, format::ObjectId self) override {
        const Series& series = objects_.declarations().by_address();
        const Declared* const end = series.items().data() + series.items().size();
        const Declared* piece = objects_.is_piece(self) ? end : series.at_or_before(range.begin);
        for (piece = piece != nullptr ? piece : series.items().data(); piece != end && piece->key < range.end;
             piece++) {
            if (!piece->is_piece()) continue;
            scan_unskipped({range.begin, piece->key}, origin, self);
            range.begin = std::max(range.begin, piece->range().end);
        }
        scan_unskipped(range, origin, self);
    }

private:
    void scan_unskipped(Range range, uintptr_t origin, format::ObjectId self) {
        if (range.size() < word) return;
        const std::span<const Range> skipped = objects_.declarations().skipped();
        auto skip = std::ranges::upper_bound(skipped, range.begin, {}, &Range::end);
        for (; skip != skipped.end() && skip->begin < range.end; ++skip) {
            if (range.begin < skip->begin) scanner_.scan({range.begin, skip->begin}, origin, self);
            range.begin = skip->end;
        }
        if (!range.empty()) scanner_.scan(range, origin, self);
    }

    const Objects& objects_;
    Scanner& scanner_;
};

// Calls `use(scanner)`, with a sieve before the scanner only if anything is set apart.
template <class Pass, class Use>
void with_sieve(AddressSpace& space, const Objects& objects, Pass& scanner, Use use) {
    const Declarations& declarations = objects.declarations();
    if (declarations.by_address().items().empty() && declarations.skipped().empty()) return use(scanner);
    Sieve sieve(space, objects, scanner);
    use(sieve);
}

}  // namespace mi::scan
