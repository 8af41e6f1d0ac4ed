#include "outputs/page/page_json.h"

namespace mi {
namespace {

// Names come from the program: they can hold any bytes, and a template's can have any length.
void make_presentable(Json& value) {
    constexpr size_t longest = 1000;
    if (value.is_structured()) {
        for (Json& item : value) make_presentable(item);
    } else if (value.is_string()) {
        auto& text = value.get_ref<std::string&>();
        text = printable(text);
        if (text.size() <= longest) return;
        const auto character_start = [&text](size_t at) {
            while ((text[at] & 0xc0) == 0x80) at--;
            return at;
        };
        const size_t begin = character_start(longest / 2), end = character_start(text.size() - longest / 3);
        text.replace(begin, end - begin, "…");
    }
}

}  // namespace

std::string text_for_page(Json value) {
    make_presentable(value);
    std::string text;
    // Without a "<", nothing can end the script element or open a comment in it.
    for (const char c : value.dump(-1, ' ', false, Json::error_handler_t::replace))
        text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return text;
}

}  // namespace mi
