// Splits the time of filling batches between the reader and the packing.
#pragma once

#include <chrono>
#include <cstddef>

namespace paddle_compat::pack {

// Reading the clock twice a sample would cost as much as packing a small one. So where samples are
// that quick, only some batches are timed sample by sample, and the rest are split like those.
class ReaderClock {
 public:
  void start_batch() {
    detailed_ = slow_ || batches_++ % kBatchesBetweenDetails == 0;
    in_reader_ = 0;
    batch_start_ = now();
  }

  template <class Read>
  auto time_reader(Read read) {
    if (!detailed_) return read();
    double start = now();
    auto result = read();
    in_reader_ += now() - start;
    return result;
  }

  void end_batch(std::size_t samples) {
    double total = now() - batch_start_;
    slow_ = total > samples * kSlowSampleSeconds && samples > 0;
    if (detailed_ && samples > 0) packing_per_sample_ = (total - in_reader_) / samples;
    // Packing is steady, so a sudden wait is the reader's.
    double packing = detailed_ ? total - in_reader_ : packing_per_sample_ * samples;
    if (packing > total) packing = total;
    packing_seconds += packing;
    reader_seconds += total - packing;
  }

  double reader_seconds = 0;
  double packing_seconds = 0;

 private:
  static constexpr std::size_t kBatchesBetweenDetails = 32;
  static constexpr double kSlowSampleSeconds = 4e-6;

  static double now() {
    auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
  }

  std::size_t batches_ = 0;
  bool slow_ = false;
  bool detailed_ = false;
  double batch_start_ = 0;
  double in_reader_ = 0;
  double packing_per_sample_ = 0;
};

}  // namespace paddle_compat::pack
