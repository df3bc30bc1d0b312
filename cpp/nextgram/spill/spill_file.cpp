#include "nextgram/spill/spill_file.h"

#include <cerrno>
#include <system_error>

namespace nextgram::spill {
namespace {

constexpr size_t kBytesPerWrite = size_t{1} << 19;
constexpr size_t kItemsPerBlock = size_t{1} << 14;

// Calls visit(T{}) with the unsigned type of that size.
template <class Visit>
void with_unsigned(size_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

}  // namespace

void SpillWriter::add(const Column& column, NodeRange range, uint64_t base) {
  uint64_t bits = 0;
  for (NodeIndex i = range.begin; i < range.end; ++i) bits |= column[i] - base;
  const size_t item_bytes = std::bit_ceil(divide_up(std::bit_width(bits), 8));
  with_unsigned(bits > Column::narrow_limit ? 8 : item_bytes, [&]<class Item>(Item) {
    begin_array(sizeof(Item));
    Item block[kItemsPerBlock];
    for (NodeIndex first = range.begin; first < range.end; first += kItemsPerBlock) {
      const size_t size = std::min<uint64_t>(kItemsPerBlock, range.end - first);
      for (size_t i = 0; i < size; ++i) block[i] = static_cast<Item>(column[first + i] - base);
      extend(bytes_of(std::span(block, size)));
    }
  });
}

void SpillWriter::extend(Bytes bytes) {
  entries_.back().size += bytes.size() / entries_.back().item_bytes;
  size_ += bytes.size();
  if (pending_.size() + bytes.size() > kBytesPerWrite) flush();
  bytes.size() > kBytesPerWrite ? sink_(bytes) : pending_.append(bytes);
}

void SpillWriter::flush() {
  sink_(pending_);
  pending_.clear();
}

void SpillWriter::finish() {
  std::ranges::reverse(entries_);
  pending_.append(bytes_of(entries_));
  flush();
}

SpillFile::SpillFile(const Folder& folder, const std::string& name)
    : path_(folder.path + '/' + name), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) fail(std::generic_category().message(errno));
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
}

void SpillFile::fail(std::string_view cause) const {
  throw FileError("cannot read the temporary file ", path_, ": ", cause);
}

void SpillFile::read_bytes(uint64_t offset, size_t size, void* out, int origin) {
  if (size == 0) return;
  if (std::fseek(file_.get(), static_cast<long>(offset), origin) != 0 ||
      std::fread(out, 1, size, file_.get()) != size) {
    fail(std::ferror(file_.get()) ? std::generic_category().message(errno) : "it is truncated");
  }
}

const ArrayEntry& SpillFile::entry(size_t array) {
  if (array != known_array_) {
    read_bytes(-(array + 1) * sizeof(ArrayEntry), sizeof(ArrayEntry), &known_entry_, SEEK_END);
    const uint64_t item_bytes = known_entry_.item_bytes;
    if (!std::has_single_bit(item_bytes) || item_bytes > 16) fail("it is damaged");
    known_array_ = array;
  }
  return known_entry_;
}

uint64_t SpillFile::start_of(size_t array, NodeRange range, size_t item_bytes) {
  const ArrayEntry& found = entry(array);
  if (found.item_bytes != item_bytes || range.end > found.size) fail("it is damaged");
  return found.offset + range.begin * item_bytes;
}

void SpillFile::read_into(size_t array, NodeRange range, Column& column, NodeIndex at,
                          uint64_t base) {
  with_unsigned(entry(array).item_bytes, [&]<class Item>(Item) {
    Item block[kItemsPerBlock];
    for (NodeIndex first = range.begin; first < range.end; first += kItemsPerBlock) {
      const size_t size = std::min<uint64_t>(kItemsPerBlock, range.end - first);
      read(array, {first, first + size}, block);
      for (size_t i = 0; i < size; ++i) column.set(at + i, block[i] + base);
      at += size;
    }
  });
}

Column SpillFile::column(size_t array) {
  Column items(size(array), entry(array).item_bytes > 4 ? UINT64_MAX : UINT32_MAX);
  read_into(array, {0, items.size()}, items, 0);
  return items;
}

uint64_t SpillFile::item(size_t array, NodeIndex index) {
  uint64_t value = 0;
  const size_t item_bytes = std::min(entry(array).item_bytes, uint64_t{sizeof value});
  read_bytes(start_of(array, {index, index + 1}, item_bytes), item_bytes, &value);
  return value;
}

void SpillFile::copy(size_t array, const ByteSink& sink, Job& job) {
  const auto [offset, size, item_bytes] = entry(array);
  Buffer<std::byte> block;
  for (uint64_t done = 0; done < size * item_bytes; done += block.size()) {
    job.check();
    block.resize(std::min<uint64_t>(kBytesPerWrite, size * item_bytes - done));
    read_bytes(offset + done, block.size(), block.data());
    sink(block);
  }
}

}  // namespace nextgram::spill
