#include "scan/survey.h"

#include "system/workers.h"

namespace mi::scan {

Survey::Survey(AddressSpace& space, const Objects& objects, const WorkUnits& units)
    : space_(space),
      objects_(objects),
      strings_(space, objects),
      tables_(space, objects),
      disguised_(objects),
      findings_(system::scratch_array<Findings>(units.size())) {
    system::share_out(units.size(), [&](size_t index) {
        // A string or a table may lie across the end of a slice.
        WorkUnit unit = units[index];
        if (unit.window.end != UINTPTR_MAX) unit.window.end += 3 * sizeof(void*);
        Pass pass(*this);
        units.scan(unit, pass);
        findings_[index] = pass.findings();
    });
}

void Survey::Pass::scan(Range range, uintptr_t /*origin*/, format::ObjectId self) {
    survey_.objects_.candidates().for_each_in(range, [&](uintptr_t at) {
        findings_.has_candidates = true;
        survey_.strings_.look_at(at, range);
        survey_.tables_.look_at(at, range);
    });
    if (survey_.disguised_.count(range, self)) findings_.has_disguised = true;
}

}  // namespace mi::scan
