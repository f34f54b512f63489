#include "export/output.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <new>

#include "io/errors.h"

namespace tally::tool {

class Compressor {
 public:
  Compressor() = default;
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  virtual ~Compressor() = default;
  virtual void compress(std::string_view bytes, bool is_last, ReplacingFile& file) = 0;

 protected:
  std::array<char, 64 << 10> packed_;
};

namespace {

// Exports repeat themselves so much that the fastest level already shrinks them well.
constexpr int kLevel = 1;

class Gzip final : public Compressor {
 public:
  Gzip() {
    constexpr int kGzipHeader = 16;
    constexpr int kDefaultMemoryLevel = 8;
    if (deflateInit2(&stream_, kLevel, Z_DEFLATED, MAX_WBITS + kGzipHeader, kDefaultMemoryLevel, Z_DEFAULT_STRATEGY)) {
      throw std::bad_alloc();
    }
  }
  ~Gzip() override { deflateEnd(&stream_); }

  void compress(std::string_view bytes, bool is_last, ReplacingFile& file) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(packed_.data());
      stream_.avail_out = packed_.size();
      deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);  // It cannot fail on a stream that was set up.
      file.write({packed_.data(), packed_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Compressor {
 public:
  Zstd() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, kLevel);
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);  // Unlike the `zstd` command's, off by default.
  }
  ~Zstd() override { ZSTD_freeCCtx(context_); }

  void compress(std::string_view bytes, bool is_last, ReplacingFile& file) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    std::size_t waiting = 0;
    do {
      ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
      waiting = ZSTD_compressStream2(context_, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(waiting) != 0) fail("cannot compress: {}", ZSTD_getErrorName(waiting));
      file.write({packed_.data(), out.pos});
    } while (is_last ? waiting != 0 : in.pos != in.size);
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

}  // namespace

Compression compression_of(std::string_view path) {
  if (path.ends_with(".gz")) return Compression::kGzip;
  return path.ends_with(".zst") ? Compression::kZstd : Compression::kNone;
}

Output::Output(std::string path, Compression compression) : file_(std::move(path)) {
  if (compression == Compression::kGzip) compressor_ = std::make_unique<Gzip>();
  if (compression == Compression::kZstd) compressor_ = std::make_unique<Zstd>();
}

Output::~Output() = default;

void Output::drain(bool is_last) {
  if (compressor_ != nullptr) {
    compressor_->compress(buffer_, is_last, file_);
  } else {
    file_.write(buffer_);
  }
  buffer_.clear();
}

void Output::commit() {
  drain(true);
  file_.commit();
}

}  // namespace tally::tool
