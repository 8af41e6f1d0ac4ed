// SQLite opens files only by name, and resolves the links in /proc/self/fd. So this is a virtual file system
// in which a database's name is the number of a descriptor. Temporary files are left to the usual one.
#include "outputs/exports/sqlite_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>

namespace mi {
namespace {

struct OpenFile : sqlite3_file {
    int descriptor;
};

int descriptor_of(sqlite3_file* file) { return static_cast<OpenFile*>(file)->descriptor; }

int read_at(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
    const ssize_t count = pread(descriptor_of(file), bytes, size, offset);
    if (count < 0) return SQLITE_IOERR_READ;
    std::fill_n(static_cast<char*>(bytes) + count, size - count, 0);
    return count == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int write_at(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    for (ssize_t done = 0, count = 0; done < size; done += count) {
        count =
            pwrite(descriptor_of(file), static_cast<const char*>(bytes) + done, size - done, offset + done);
        if (count <= 0) return errno == ENOSPC || errno == EDQUOT ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    return SQLITE_OK;
}

int measure(sqlite3_file* file, sqlite3_int64* size) {
    struct stat status {};
    if (fstat(descriptor_of(file), &status) != 0) return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

sqlite3_io_methods file_methods() {
    sqlite3_io_methods methods{};
    methods.iVersion = 1;
    methods.xRead = read_at;
    methods.xWrite = write_at;
    methods.xFileSize = measure;
    methods.xTruncate = [](sqlite3_file* file, sqlite3_int64 size) {
        return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
    };
    methods.xSync = [](sqlite3_file* file, int) {
        return fsync(descriptor_of(file)) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
    };
    // The file is the caller's alone, so there is nothing to lock or to close.
    methods.xClose = [](sqlite3_file*) { return SQLITE_OK; };
    methods.xLock = methods.xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; };
    methods.xCheckReservedLock = [](sqlite3_file*, int* is_locked) {
        *is_locked = 0;
        return SQLITE_OK;
    };
    methods.xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; };
    methods.xSectorSize = [](sqlite3_file*) { return 4096; };
    methods.xDeviceCharacteristics = [](sqlite3_file*) { return 0; };
    return methods;
}

int open_file(sqlite3_vfs* /*system*/, const char* name, sqlite3_file* file, int flags, int* granted) {
    sqlite3_vfs* usual = sqlite3_vfs_find(nullptr);
    if (name == nullptr) return usual->xOpen(usual, name, file, flags, granted);
    static const sqlite3_io_methods methods = file_methods();
    file->pMethods = nullptr;
    if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return SQLITE_CANTOPEN;
    *static_cast<OpenFile*>(file) = {{&methods}, static_cast<int>(std::strtol(name, nullptr, 10))};
    if (granted != nullptr) *granted = flags;
    return SQLITE_OK;
}

sqlite3_vfs descriptor_system() {
    sqlite3_vfs system = *sqlite3_vfs_find(nullptr);
    system.zName = "descriptor";
    system.szOsFile = std::max<int>(system.szOsFile, sizeof(OpenFile));
    system.xOpen = open_file;
    system.xFullPathname = [](sqlite3_vfs*, const char* name, int room, char* full) {
        sqlite3_snprintf(room, full, "%s", name);
        return SQLITE_OK;
    };
    // No journal is ever found, or deleted.
    system.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) {
        *exists = 0;
        return SQLITE_OK;
    };
    system.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
    return system;
}

}  // namespace

int open_database_in(int descriptor, sqlite3** database) {
    static sqlite3_vfs system = descriptor_system();
    sqlite3_vfs_register(&system, 0);
    return sqlite3_open_v2(std::to_string(descriptor).c_str(), database, SQLITE_OPEN_READWRITE, system.zName);
}

}  // namespace mi
