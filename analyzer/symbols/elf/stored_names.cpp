// A Symbolizer's answers as the records of a symbolized snapshot; see docs/snapshot-format.md.
#include <set>

#include "symbols/elf/debug_info.h"
#include "symbols/elf/symbolizer.h"

namespace mi {

void Symbolizer::store(std::vector<Record>& records) {
    std::set<std::pair<ModuleId, uint64_t>> places;
    for (const StackFrame& frame : std::span(snapshot_.frames).subspan(1)) {
        if (frame.kind == StackFrame::Kind::code) places.emplace(frame.place.module, frame.place.address);
    }
    for (const Thread& thread : snapshot_.threads) {
        for (const Thread::Frame& frame : thread.frames)
            places.emplace(frame.place.module, frame.place.address);
    }
    const auto add = [&records](const char* name, ModuleId module) -> Record& {
        return records.emplace_back(Record{name}).set("m", module);
    };

    for (ModuleId module = 0; module < modules_.size(); module++) {
        add("described", module)
            .set("dwarf", has_debug_info(module) ? 1 : 0)
            .set("problem", problem_of(module));
        for (const auto kind : {Symbol::Kind::variable, Symbol::Kind::thread_local_variable}) {
            for (const Symbol& symbol : symbols(module, kind).all()) {
                if (symbol.folded && symbol.name.starts_with("_ZTV")) continue;  // it names no one class
                add("symbol", module)
                    .set("at", symbol.start)
                    .set("size", symbol.size)
                    .set("name", symbol.name)
                    .set("file", symbol.source_file)
                    .set("tls", kind == Symbol::Kind::variable ? 0 : 1);
            }
        }
    }
    for (const auto& [module, address] : places) {
        add("code", module)
            .set("at", address)
            .set("name", function_at({module, address}).function)
            .set("untyped", why_untyped({module, address}));
        for (const SourceFrame& frame : frames_at({module, address})) {
            add("call", module)
                .set("at", address)
                .set("name", frame.function)
                .set("file", frame.file)
                .set("line", frame.line)
                .set("inlined", frame.inlined ? 1 : 0);
        }
    }
}

void Symbolizer::load_stored() {
    for (auto& module : modules_) module = std::make_unique<OpenModule>();
    std::vector<std::vector<Symbol>> symbols(modules_.size());
    snapshot_.read_names([&](const Record& record) {
        const auto id = [&] { return record.number("m", modules_.size()); };
        if (record.name == "described") {
            modules_[id()]->had_debug_info = record.number("dwarf") != 0;
            modules_[id()]->problem = record.text("problem");
        } else if (record.name == "symbol") {
            const auto kind =
                record.number("tls") != 0 ? Symbol::Kind::thread_local_variable : Symbol::Kind::variable;
            symbols[id()].push_back(
                {record.number("at"), record.number("size"), record.text("name"), record.text("file"), kind});
        } else if (record.name == "code") {
            modules_[id()]->stored_functions[record.number("at")] = record.text("name");
            modules_[id()]->stored_untyped[record.number("at")] = record.text("untyped");
        } else if (record.name == "call") {
            modules_[id()]->frames[record.number("at")].push_back({record.text("name"), record.text("file"),
                                                                   record.number("line"),
                                                                   record.number("inlined") != 0});
        }
    });
    for (ModuleId module = 0; module < modules_.size(); module++)
        modules_[module]->set_symbols(symbols[module]);
}

}  // namespace mi
