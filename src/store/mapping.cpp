#include "store/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <string>
#include <system_error>

namespace leasehold::store {

Mapping::Mapping(std::size_t bytes)
    : bytes_(bytes),
      reserved_(mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
      data_(reserved_) {
  if (reserved_ == MAP_FAILED) {
    const int error = errno;
    throw std::system_error(
        error, std::generic_category(),
        "cannot reserve " + std::to_string(bytes >> 20) + " MB of address space for the cache");
  }
  std::size_t space = bytes + kHugePageBytes;
  std::align(kHugePageBytes, bytes, data_, space);
  use_huge_pages(0);
}

Mapping::~Mapping() { munmap(reserved_, bytes_ + kHugePageBytes); }

void Mapping::use_huge_pages(std::size_t bytes) {
  const std::size_t huge = std::min(bytes, bytes_) / kHugePageBytes * kHugePageBytes;
  madvise(data_, huge, MADV_HUGEPAGE);
  madvise(as<char>() + huge, bytes_ - huge, MADV_NOHUGEPAGE);
}

void Mapping::discard(std::size_t offset, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t begin = (offset + page - 1) / page * page;
  const std::size_t end = (offset + bytes) / page * page;
  if (begin < end) madvise(as<char>() + begin, end - begin, MADV_DONTNEED);
}

}  // namespace leasehold::store
