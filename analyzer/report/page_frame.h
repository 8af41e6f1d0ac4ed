// The files in web/ as one document, made by embed.cmake. The data goes between the two halves.
#pragma once

namespace mi {

extern const char* const page_before_data;
extern const char* const page_after_data;

}  // namespace mi
