// Best rate that nvJPEG's encoder reaches on a folder of JPEGs, from RGB on the device to files on the host.
//
//   nvjpeg_encode_rate FOLDER SECONDS_PER_SETUP QUALITY
//
// The files are 4:2:0, with the standard Huffman codes. It prints each set-up's rate, as one JSON object.
#include <cuda_runtime.h>
#include <nvjpeg.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

#define CHECK(call)                                             \
  if (int status = static_cast<int>(call)) {                    \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                               \
  }

struct Picture {
  nvjpegImage_t pixels;
  int width, height;
};

std::vector<Picture> decode_all(nvjpegHandle_t handle, const char* folder) {
  nvjpegJpegState_t state;
  CHECK(nvjpegJpegStateCreate(handle, &state));
  std::vector<Picture> pictures;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream in(entry.path(), std::ios::binary);
    const std::vector<unsigned char> file{std::istreambuf_iterator<char>(in), {}};
    int components, widths[4], heights[4];
    nvjpegChromaSubsampling_t subsampling;
    if (nvjpegGetImageInfo(handle, file.data(), file.size(), &components, &subsampling, widths, heights))
      continue;
    Picture picture{{{}, {size_t(widths[0]) * 3}}, widths[0], heights[0]};
    CHECK(cudaMalloc(&picture.pixels.channel[0], picture.pixels.pitch[0] * picture.height));
    if (!nvjpegDecode(handle, state, file.data(), file.size(), NVJPEG_OUTPUT_RGBI, &picture.pixels, nullptr))
      pictures.push_back(picture);
    CHECK(cudaDeviceSynchronize());
  }
  if (pictures.empty()) std::fprintf(stderr, "no usable JPEG in %s\n", folder), std::exit(1);
  return pictures;
}

// One image in flight.
class Slot {
 public:
  Slot(nvjpegHandle_t handle, int quality, size_t capacity) : handle_(handle), capacity_(capacity) {
    CHECK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    CHECK(cudaMallocHost(&file_, capacity));
    CHECK(nvjpegEncoderStateCreate(handle, &state_, stream_));
    CHECK(nvjpegEncoderParamsCreate(handle, &params_, stream_));
    CHECK(nvjpegEncoderParamsSetQuality(params_, quality, stream_));
    CHECK(nvjpegEncoderParamsSetOptimizedHuffman(params_, 0, stream_));
    CHECK(nvjpegEncoderParamsSetSamplingFactors(params_, NVJPEG_CSS_420, stream_));
  }

  // Fetches the last image's file, and starts on this one.
  void turn(const Picture& picture) {
    size_t length = capacity_;
    if (busy_) CHECK(nvjpegEncodeRetrieveBitstream(handle_, state_, file_, &length, stream_));
    CHECK(cudaStreamSynchronize(stream_));
    CHECK(nvjpegEncodeImage(handle_, state_, params_, &picture.pixels, NVJPEG_INPUT_RGBI, picture.width,
                            picture.height, stream_));
    busy_ = true;
  }

 private:
  nvjpegHandle_t handle_;
  size_t capacity_;
  cudaStream_t stream_;
  nvjpegEncoderState_t state_;
  nvjpegEncoderParams_t params_;
  unsigned char* file_;
  bool busy_ = false;
};

double rate(nvjpegHandle_t handle, const std::vector<Picture>& pictures, int quality, int threads,
            int streams, double seconds) {
  const Picture* largest = &pictures[0];
  for (const Picture& picture : pictures) {
    if (picture.width * picture.height > largest->width * largest->height) largest = &picture;
  }
  std::atomic<double> total{0};
  std::barrier warm(threads);
  const auto work = [&](size_t next) {
    std::vector<Slot> slots;
    for (int i = 0; i < streams; ++i)
      slots.emplace_back(handle, quality, size_t(largest->width) * largest->height + (1 << 20));
    // The largest image comes first, so that no state grows inside the timed loop.
    for (int round = 0; round < 8; ++round) {
      for (Slot& slot : slots) slot.turn(round == 0 ? *largest : pictures[next++ % pictures.size()]);
    }
    warm.arrive_and_wait();
    const auto start = Clock::now();
    double elapsed = 0;
    size_t images = 0;
    for (; elapsed < seconds; elapsed = std::chrono::duration<double>(Clock::now() - start).count())
      slots[images++ % streams].turn(pictures[next++ % pictures.size()]);
    total += images / elapsed;
    warm.arrive_and_wait();
  };
  {
    std::vector<std::jthread> running;
    for (int i = 0; i < threads; ++i) running.emplace_back(work, i * pictures.size() / threads);
  }
  CHECK(cudaDeviceSynchronize());
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4)
    return std::fprintf(stderr, "usage: nvjpeg_encode_rate FOLDER SECONDS_PER_SETUP QUALITY\n"), 2;
  nvjpegHandle_t handle;
  CHECK(nvjpegCreateSimple(&handle));
  const std::vector<Picture> pictures = decode_all(handle, argv[1]);
  const char* separator = "{";
  for (const auto& [threads, streams] : {std::pair{1, 8}, {2, 4}, {4, 4}, {8, 2}, {16, 1}, {16, 2}}) {
    std::printf(R"(%s"%d threads of %d streams": %.1f)", separator, threads, streams,
                rate(handle, pictures, std::atoi(argv[3]), threads, streams, std::atof(argv[2])));
    separator = ", ";
  }
  std::puts("}");
}
