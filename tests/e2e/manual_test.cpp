// The man page, the reference and the completion know all that --help does, and the manual uses nothing else.
#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <sstream>

#include "harness.h"

namespace mi::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Words words_in(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

// The first word of each entry in a help text: a command or an option, without its short form.
Words entries_of(const std::string& help, bool options) {
    Words entries;
    std::istringstream stream(help.substr(0, help.find("Example:")));
    for (std::string line; std::getline(stream, line);) {
        if (!line.starts_with("  ") || line[2] == ' ' || (line[2] == '-') != options) continue;
        const std::string word = words_in(line)[0];
        entries.push_back(word.substr(word.find(',') + 1));
    }
    return entries;
}

// What a tab offers after these words, of which the last is unfinished.
Words completions(const Words& typed) {
    Words command{"bash", "-c", R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _mi "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}")",
                  source_path("scripts/completion.bash"), mi_path()};
    command.insert(command.end(), typed.begin(), typed.end());
    return words_in(output_of(command));
}

TEST(Manual, NamesEveryCommandAndOption) {
    std::string man_page = read_file(source_path("docs/mi.1"));
    std::erase(man_page, '\\');
    const std::string reference = read_file(source_path("docs/commands.md"));
    const Words commands = entries_of(output_of({mi_path(), "--help"}), false), offered = completions({""});
    ASSERT_THAT(commands, Contains("summary"));
    for (const std::string& command : commands) {
        const std::string help = output_of({mi_path(), command, "--help"});
        EXPECT_THAT(help, HasSubstr("Example:\n  mi " + command + " "));
        EXPECT_THAT(offered, Contains(command));
        EXPECT_NE(man_page.find(".SS mi " + command + " "), std::string::npos) << command;
        EXPECT_NE(reference.find("`mi " + command + "`"), std::string::npos) << command;
        const Words options = entries_of(help, true);
        EXPECT_THAT(options, Contains("--help"));
        EXPECT_EQ(completions({command, "--"}), options);
        for (const std::string& option : options) {
            EXPECT_NE(man_page.find(option), std::string::npos) << option;
            EXPECT_NE(reference.find(option), std::string::npos) << option;
        }
    }
}

// Each `mi COMMAND …` in a page's code, up to the end of that command.
std::vector<Words> commands_in(const std::string& page) {
    static const std::regex use(R"((?:^|[`(/]|\$ |sudo |\| )mi ([a-z]+)((?: (?!-- |"\$)[^ `|()#]+)*))");
    std::vector<Words> commands;
    std::istringstream lines(page);
    for (std::string line; std::getline(lines, line);) {
        for (std::sregex_iterator match(line.begin(), line.end(), use), end; match != end; ++match)
            commands.push_back(words_in((*match)[1].str() + (*match)[2].str()));
    }
    return commands;
}

TEST(Manual, UsesOnlyCommandsAndOptionsThatExist) {
    std::map<std::string, Words> options;
    for (const std::string& command : entries_of(output_of({mi_path(), "--help"}), false))
        options[command] = entries_of(output_of({mi_path(), command, "--help"}), true);
    std::vector<Path> pages{source_path("README.md")};
    for (const Path& file : std::filesystem::directory_iterator(source_path("docs")))
        if (file.extension() == ".md") pages.push_back(file);

    size_t options_seen = 0;
    for (const Path& page : pages) {
        for (const Words& words : commands_in(read_file(page))) {
            ASSERT_TRUE(options.contains(words[0])) << page << ": mi " << words[0];
            for (const std::string& word : words) {
                if (!word.starts_with("--")) continue;
                EXPECT_THAT(options[words[0]], Contains(word)) << page << ": mi " << words[0];
                options_seen++;
            }
        }
    }
    EXPECT_GT(options_seen, 20);
}

TEST(Manual, CompletesChoicesAndLeavesTheProgramsWordsAlone) {
    EXPECT_THAT(completions({"diff", "--by", ""}), ElementsAre("root", "type", "site"));
    EXPECT_THAT(completions({"run", "--", "ech"}), Contains("echo"));
    EXPECT_THAT(completions({"run", "--", "app", "--"}), ElementsAre());
}

}  // namespace
}  // namespace mi::test
