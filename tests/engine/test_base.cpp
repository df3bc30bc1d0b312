#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "nextgram/base/buffer.h"
#include "nextgram/base/checksum.h"
#include "nextgram/base/error.h"
#include "nextgram/base/job.h"
#include "nextgram/base/os_limits.h"
#include "nextgram/text/floats.h"

using namespace nextgram;

TEST_CASE("the checksum is XXH64") {
  CHECK(checksum({}) == 0xEF46DB3751D8E999);
  CHECK(checksum(bytes_of(std::string_view("Nobody inspects the spammish repetition"))) ==
        0xFBCEA83C8A378BF1);
}

TEST_CASE("a buffer keeps its items, and adds zeros, as it grows onto pages of its own") {
  constexpr uint32_t kItems = 3 * os::kHugePage;
  Buffer<uint32_t> items;
  for (uint32_t i = 0; i < kItems; ++i) items.push_back(i);
  items.resize(2 * kItems);
  CHECK(std::accumulate(items.begin(), items.end(), uint64_t{0}) ==
        uint64_t{kItems} * (kItems - 1) / 2);
}

TEST_CASE("the system's limits are plausible") {
  CHECK(os::usable_cores() <= std::thread::hardware_concurrency());
  CHECK(os::available_memory() > 1 << 24);
  CHECK(os::available_memory() <= os::usable_memory());
}

TEST_CASE("a job consumes in order, and raises the first error") {
  Job job(4);
  std::vector<size_t> seen;
  job.for_each_in_order(
      1000, [](size_t, unsigned) {}, [&](size_t task, unsigned) { seen.push_back(task); });
  CHECK(seen.size() == 1000);
  CHECK(std::ranges::is_sorted(seen));
  const auto fail_late = [](size_t task, unsigned) {
    if (task >= 500) throw InputError(task);
  };
  CHECK_THROWS_WITH(job.for_each(1000, fail_late), "500");
}

TEST_CASE("floats parse alike with either standard library") {
  CHECK(parse_float("-1.25e-1") == -0.125f);
  CHECK(parse_float("+.5") == 0.5f);
  CHECK(parse_float("-0.30103") == -0.30103f);
  CHECK(parse_float("1e-60") == 0);
  for (const char* text : {"-1e60", "-inf", "-Infinity"}) CHECK(parse_float(text) == -INFINITY);
  for (const char* text : {"", "-", "1,5", "0x10", " 1", "1 ", "1e", "nan"}) {
    CHECK(std::isnan(parse_float(text)));
  }
}
