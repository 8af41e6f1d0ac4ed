// An entry's last table lists the keys of the others.
#include "cache/tables/lazy_tables.h"

namespace mi {

LazyTables::LazyTables(std::string kind, TableSource source)
    : kind_(std::move(kind)),
      source_(std::move(source)),
      tables_(load_tables(kind_, source_).value_or(Tables())) {
    if (tables_.bytes().empty()) return;
    size_t number = 0;
    for (const uint64_t key : tables_.rows<uint64_t>(tables_.bytes().size() - 1)) numbers_[key] = number++;
}

LazyTables::~LazyTables() {
    try {
        if (has_grown_) store();
    } catch (const std::exception&) {
        // The next question is only slower.
    }
}

void LazyTables::store() const {
    Tables all;
    std::vector<uint64_t> keys;
    for (const auto& [key, number] : numbers_) {
        all.add(tables_.bytes()[number], nullptr);
        keys.push_back(key);
    }
    all.add(std::move(keys));
    store_tables(kind_, source_, all);
}

}  // namespace mi
