#pragma once

#include <string>

namespace mi {

// Removes a directory's entry when it is destroyed, or before that if a signal ends `mi`.
class TemporaryName {
public:
    // The directory's descriptor must stay open. The entry need not exist yet.
    TemporaryName(int directory, std::string name);
    ~TemporaryName();
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;

    const char* c_str() const { return name_.c_str(); }
    void remove() const;

private:
    int directory_;
    std::string name_;
};

}  // namespace mi
