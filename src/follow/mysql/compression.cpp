#include "follow/mysql/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace leasehold::follow::mysql {
namespace {

[[noreturn]] void refuse_compressed() { throw BrokenLog("a compressed event cannot be expanded"); }

class Zstd {
 public:
  explicit Zstd(std::string_view compressed) : input_{compressed.data(), compressed.size(), 0} {
    if (!context_) throw std::bad_alloc();
  }

  // Makes `bytes` that long. False if the input ends first.
  bool extend(std::string& bytes, std::size_t size) {
    constexpr std::size_t kStep = std::size_t{1} << 20;
    while (bytes.size() < size) {
      const std::size_t had = bytes.size();
      const std::size_t consumed = input_.pos;
      bytes.resize(std::min(size, had + kStep));
      ZSTD_outBuffer output{bytes.data(), bytes.size(), had};
      if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input_)) != 0) {
        refuse_compressed();
      }
      bytes.resize(output.pos);
      if (output.pos == had && input_.pos == consumed) return false;
    }
    return true;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
  ZSTD_inBuffer input_;
};

}  // namespace

// The first byte has the algorithm, and the size of the expanded length that follows it.
std::string inflate(std::string_view compressed) {
  constexpr std::uint8_t kZlib = 0x80;
  constexpr std::size_t kBestRatio = 1032;
  Bytes bytes(compressed);
  const std::uint8_t header = bytes.byte();
  uLongf size = big_endian(bytes.take(header & 0x07));
  if ((header & 0xf0) != kZlib || size > std::min(kMaxEventBytes, kBestRatio * compressed.size())) {
    refuse_compressed();
  }
  std::string expanded(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(expanded.data()), &size,
                 reinterpret_cast<const Bytef*>(bytes.rest().data()),
                 bytes.rest().size()) != Z_OK ||
      size != expanded.size()) {
    refuse_compressed();
  }
  return expanded;
}

void for_each_event(const Payload& payload, const std::function<void(std::string_view)>& take) {
  Zstd zstd(payload.compressed);
  std::string event;
  while (zstd.extend(event, kEventHeaderBytes)) {
    const std::size_t size = event_size(event);
    if (size > kMaxEventBytes || !zstd.extend(event, size)) refuse_compressed();
    take(event);
    event.clear();
  }
  if (!event.empty()) refuse_compressed();
}

}  // namespace leasehold::follow::mysql
