// Interposers for the exec family. glibc's versions call each other directly, so each needs its own.
#include <alloca.h>

#include <cstdarg>

#include "control/lifecycle.h"
#include "next.h"

namespace {

using mi::control::LeavingByExec;
using mi::preload::next;

// Gathers a null-terminated list on the stack: this may be a signal handler, or a child of vfork.
int exec_list(decltype(&execve) exec, const char* file, const char* first, va_list rest,
              bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) count++;
    char** environment = has_environment ? va_arg(counting, char**) : environ;
    va_end(counting);

    auto** words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
    words[0] = const_cast<char*>(first);
    for (size_t index = 1; index <= count; index++) words[index] = va_arg(rest, char*);
    const LeavingByExec leaving;
    return exec(file, words, environment);
}

}  // namespace

extern "C" {

MI_EXPORT int execve(const char* path, char* const words[], char* const environment[]) noexcept {
    const LeavingByExec leaving;
    return next().execve(path, words, environment);
}

MI_EXPORT int execvpe(const char* file, char* const words[], char* const environment[]) noexcept {
    const LeavingByExec leaving;
    return next().execvpe(file, words, environment);
}

MI_EXPORT int execveat(int directory, const char* path, char* const words[], char* const environment[],
                       int flags) noexcept {
    const LeavingByExec leaving;
    return next().execveat(directory, path, words, environment, flags);
}

MI_EXPORT int fexecve(int descriptor, char* const words[], char* const environment[]) noexcept {
    const LeavingByExec leaving;
    return next().fexecve(descriptor, words, environment);
}

MI_EXPORT int execv(const char* path, char* const words[]) noexcept {
    const LeavingByExec leaving;
    return next().execve(path, words, environ);
}

MI_EXPORT int execvp(const char* file, char* const words[]) noexcept {
    const LeavingByExec leaving;
    return next().execvpe(file, words, environ);
}

#define MI_EXEC_LIST(name, exec, has_environment)                                      \
    MI_EXPORT int name(const char* file, const char* first, ...) noexcept {            \
        va_list rest;                                                                  \
        va_start(rest, first);                                                         \
        const int result = exec_list(next().exec, file, first, rest, has_environment); \
        va_end(rest);                                                                  \
        return result;                                                                 \
    }
MI_EXEC_LIST(execl, execve, false)
MI_EXEC_LIST(execle, execve, true)
MI_EXEC_LIST(execlp, execvpe, false)

}  // extern "C"
