#include "snapshot/reader.h"

#include <filesystem>

#include "format/schema.h"
#include "snapshot/block_scanner.h"
#include "snapshot/contents_block.h"
#include "snapshot/join.h"
#include "snapshot/snapshot_builder.h"
#include "support/error.h"
#include "support/messages.h"

namespace mi {
namespace {

// Cutting and appending are serial and take a quarter of the time, so more threads would only wait.
constexpr unsigned most_threads = 8;

pugi::xml_node parse(Block& block, pugi::xml_document& document) {
    constexpr unsigned options = pugi::parse_escapes | pugi::parse_wconv_attribute;
    const pugi::xml_parse_result result =
        document.load_buffer_inplace(block.text.data(), block.text.size(), options, pugi::encoding_utf8);
    if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (!result)
        throw Error("damaged XML at byte {}: {}", block.offset + result.offset, result.description());
    if (document.first_child() != document.last_child() || document.first_child().empty()) {
        throw Error("damaged XML at byte {}: not one element", block.offset);
    }
    return document.first_child();
}

void check_version(Block root_tag) {
    pugi::xml_document document;
    const Element root(parse(root_tag, document));
    if (!root.has("version")) throw Error("not a snapshot: <snapshot> has no version");
    const uint64_t version = root.number("version");
    if (version == 0 || version > format::version) {
        throw Error("it has format version {}, and this mi reads versions 1 to {}{}", version,
                    format::version, version > format::version ? "; use a newer mi" : "");
    }
}

class BlockReader : public PipelineWorker {
public:
    // Without a builder, it reads only the contents.
    BlockReader(Input& input, BlockScanner& scanner, SnapshotBuilder* builder, StoredBytes& contents)
        : input_(input), scanner_(scanner), builder_(builder), all_contents_(contents) {}

    bool take() override {
        show_progress("Reading the snapshot", input_.fraction_read());
        return scanner_.next(block_);
    }

    void work() override {
        contents_ = {};
        if (builder_ == nullptr && !block_.text.starts_with("<contents")) return;
        element_ = parse(block_, document_);
        if (std::string_view(element_.name()) == "contents")
            locate_errors([this] { contents_ = parse_contents(element_); });
        if (std::string_view(element_.name()) == "objects")
            locate_errors([this] { objects_.parse(element_); });
        if (std::string_view(element_.name()) == "edges") locate_errors([this] { edges_.parse(element_); });
    }

    void deliver() override {
        if (builder_ != nullptr) locate_errors([this] { builder_->add(element_, objects_, edges_); });
        all_contents_.append(contents_);
    }

private:
    template <class Step>
    void locate_errors(Step step) const {
        try {
            step();
        } catch (const Error& error) {
            throw Error("bad block at byte {}: {}", block_.offset, error.what());
        }
    }

    Input& input_;
    BlockScanner& scanner_;
    SnapshotBuilder* builder_;
    StoredBytes& all_contents_;
    Block block_;
    pugi::xml_document document_;
    pugi::xml_node element_;
    ObjectBlock objects_;
    EdgeBlock edges_;
    StoredBytes contents_;
};

// `snapshot` may be null.
void read_one(const std::string& path, unsigned threads, SnapshotFile* snapshot, StoredBytes& contents) {
    try {
        Input input(path);
        BlockScanner scanner(input);
        check_version(scanner.root_tag());
        SnapshotBuilder builder;
        run_pipeline(std::min(threads, most_threads), [&] {
            return std::make_unique<BlockReader>(input, scanner, snapshot != nullptr ? &builder : nullptr,
                                                 contents);
        });
        if (snapshot == nullptr) return;
        *snapshot = builder.finish();
        snapshot->path = path;
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    } catch (const std::bad_alloc&) {
        throw Error("{}: not enough memory to read it", path);
    }
}

// `snapshots` has room for one from each file, or is empty.
StoredBytes read_all(const std::vector<std::string>& files, unsigned threads,
                     std::span<SnapshotFile> snapshots) {
    StoredBytes all;
    for (size_t index = 0; index < files.size(); index++) {
        StoredBytes contents;
        read_one(files[index], threads, snapshots.empty() ? nullptr : &snapshots[index], contents);
        if (files.size() == 1) return contents;
        all.append(contents, in_process(0, index));
    }
    return all;
}

}  // namespace

// A file's own name may hold commas, so each part is the shortest that names a file.
std::vector<std::string> files_in(const std::string& path) {
    std::error_code unreadable;
    if (path.find(',') == std::string::npos || std::filesystem::exists(path, unreadable)) return {path};
    std::vector<std::string> files;
    for (size_t begin = 0, end = 0; begin <= path.size(); end++) {
        end = std::min(path.find(',', end), path.size());
        const std::string part = path.substr(begin, end - begin);
        if (end < path.size() && part != "-" && !std::filesystem::exists(part, unreadable)) continue;
        files.push_back(part);
        begin = end + 1;
    }
    return files;
}

Process peek_process(const std::string& path) {
    try {
        Input input(path);
        BlockScanner scanner(input);
        check_version(scanner.root_tag());
        Block block;
        pugi::xml_document document;
        if (!scanner.next(block)) throw Error("<process> is missing");
        return process_in(Element(parse(block, document)));
    } catch (const Error&) {
        return read_snapshot(path).process;  // which explains what is wrong
    }
}

SnapshotFile read_snapshot(const std::string& path, unsigned threads) {
    const std::vector<std::string> files = files_in(path);
    std::vector<SnapshotFile> parts(files.size());
    StoredBytes contents = read_all(files, threads, parts);
    SnapshotFile snapshot = parts.size() == 1 ? std::move(parts[0]) : join_snapshots(std::move(parts));
    snapshot.path = path;
    if (snapshot.has_contents()) snapshot.contents = std::make_shared<StoredBytes>(std::move(contents));
    resolve_remote_edges(snapshot);
    return snapshot;
}

StoredBytes read_contents(const std::string& path) { return read_all(files_in(path), usable_cores(), {}); }

}  // namespace mi
