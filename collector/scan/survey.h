// The first pass over all words. It finds the strings and flat tables, counts disguised pointers, and notes
// which work units need not be read again.
#pragma once

#include "scan/disguised.h"
#include "scan/flat_tables.h"
#include "scan/strings.h"
#include "scan/work_units.h"

namespace mi::scan {

class Survey {
public:
    struct Findings {
        bool has_candidates = false;  // for plain references
        bool has_disguised = false;
    };

    // One worker's pass over objects or roots.
    class Pass final : public Scanner {
    public:
        explicit Pass(Survey& survey) : Scanner(survey.space_), survey_(survey) {}

        void start_root(const format::RootRecord& /*root*/) override {}
        void scan(Range range, uintptr_t origin, format::ObjectId self) override;

        Findings findings() const { return findings_; }

    private:
        Survey& survey_;
        Findings findings_;
    };

    // Looks through the objects. The roots are left to a Pass of the caller's.
    Survey(AddressSpace& space, const Objects& objects, const WorkUnits& units);

    const Strings& strings() const { return strings_; }
    const FlatTables& tables() const { return tables_; }
    Findings findings_in(size_t unit) const { return findings_[unit]; }
    // Null where they need not be looked for.
    const Disguised* disguised_for(Findings findings) const {
        return findings.has_disguised ? &disguised_ : nullptr;
    }

private:
    AddressSpace& space_;
    const Objects& objects_;
    Strings strings_;
    FlatTables tables_;
    Disguised disguised_;
    Findings* findings_;
};

}  // namespace mi::scan
