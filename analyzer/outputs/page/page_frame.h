// The files in web/ as one document, made by embed.cmake. It has two gaps: for what its
// Content-Security-Policy lets it connect to, and for the data.
#pragma once

namespace mi {

extern const char* const page_before_connections;
extern const char* const page_before_data;
extern const char* const page_after_data;

}  // namespace mi
