#include "nextgram/model/hashed_trie.h"

#include "nextgram/base/error.h"

namespace nextgram {
namespace {

constexpr uint64_t kBucketSlots = BlockShape::kBucketSlots;
constexpr uint32_t kEmptySlot = UINT32_MAX;

// Chooses a block's size, and a slot for each of its words.
class SlotPlanner {
 public:
  // Returns the smallest size code at which every word fits in its home bucket or the next.
  unsigned plan(std::span<const WordId> words) {
    const unsigned spare_bits = std::max<unsigned>(std::bit_width(words.size()), 5) - 5;
    unsigned code = 16 * spare_bits + divide_up(words.size(), size_t{1} << spare_bits);
    while (!fits(words, BlockShape(code, 0))) ++code;
    fill(words, BlockShape(code, 0));
    return code;
  }

  // The index of the word in this slot, or kEmptySlot.
  uint32_t occupant(uint64_t slot) const { return occupants_[slot]; }

 private:
  struct Bucket {
    uint32_t at_home;    // how many words have it as their home, then how many may still stay
    uint32_t next_slot;  // the first that is free
  };

  bool fits(std::span<const WordId> words, BlockShape shape) {
    buckets_.resize(divide_up(shape.slots(), kBucketSlots));
    std::ranges::fill(buckets_, Bucket{});
    for (const WordId word : words) ++buckets_[shape.home(word) / kBucketSlots].at_home;
    uint64_t overflow = 0;
    for (size_t i = 0; i < buckets_.size(); ++i) {
      const uint64_t slots = std::min(kBucketSlots, shape.slots() - i * kBucketSlots);
      if (overflow > slots) return false;
      const uint64_t staying = std::min<uint64_t>(buckets_[i].at_home, slots - overflow);
      overflow = buckets_[i].at_home - staying;
      buckets_[i] = {static_cast<uint32_t>(staying), 0};
    }
    return overflow == 0;
  }

  // Words come by rising id, so the frequent ones stay at home and the rare ones overflow.
  void fill(std::span<const WordId> words, BlockShape shape) {
    occupants_.resize(shape.slots());
    std::ranges::fill(occupants_, kEmptySlot);
    for (uint32_t i = 0; i < words.size(); ++i) {
      uint64_t bucket = shape.home(words[i]) / kBucketSlots;
      const bool stays = buckets_[bucket].at_home > 0;
      buckets_[bucket].at_home -= stays;
      bucket += !stays;
      occupants_[bucket * kBucketSlots + buckets_[bucket].next_slot++] = i;
    }
  }

  Buffer<Bucket> buckets_;
  Buffer<uint32_t> occupants_;
};

// Lays out the subtrees of a range of first words, depth first. It writes backwards, children
// before their parent, so a block knows how wide its links must be before it takes its place.
class SubtreeWriter {
 public:
  // Sets the unigrams' links, as if bytes() began the file's blocks.
  void write(const BackoffTable& table, NodeRange words, std::span<Node> unigrams, Job& job) {
    table_ = &table;
    job_ = &job;
    high_bits_ = HashedTrie::high_bits(table.vocabulary.size());
    used_ = 0;
    pending_.resize(table.order());
    write_children(1, words);
    for (NodeIndex word = words.begin; word < words.end; ++word) {
      const float backoff = table.order() > 1 ? table.backoffs[1][word] : 0;
      unigrams[word] = {table.probs[1][word], backoff,
                        link_from_here(pending_[1][word - words.begin])};
    }
  }

  Bytes bytes() const { return {buffer_.end() - kSlack - used_, used_}; }

 private:
  static constexpr size_t kSlack = 8;

  // A block that is written. Its `start` counts back from the end.
  struct Placed {
    uint64_t start;
    uint64_t shape;
  };

  Link link_from_here(Placed block) const {
    return ((used_ - block.start) << BlockShape::kBits | block.shape) & -Link{block.shape != 0};
  }

  // Leaves in pending_[n] the block under each of `nodes`.
  void write_children(unsigned n, NodeRange nodes) {
    pending_[n].resize(nodes.size());
    for (NodeIndex node = nodes.end; node-- > nodes.begin;) {
      const NodeRange children =
          n < table_->order() ? table_->trie->children(n, node) : NodeRange{};
      pending_[n][node - nodes.begin] = children.empty() ? Placed{} : write_block(n + 1, children);
    }
  }

  Placed write_block(unsigned n, NodeRange nodes) {
    const std::span<const WordId> words(&table_->trie->words[n][nodes.begin], nodes.size());
    const bool is_top = n == table_->order();
    if (!is_top) write_children(n, nodes);
    const bool is_packed = words.size() <= 2 * kBucketSlots;
    if (!is_packed) job_->check();
    const unsigned size_code = is_packed ? words.size() : planner_.plan(words);

    const auto empty_word = static_cast<WordId>(table_->vocabulary.size());
    uint64_t widest = (is_packed ? words.back() : empty_word) >> BlockShape::kTagBits;
    links_.resize(words.size());
    for (size_t i = 0; i < words.size(); ++i) {
      const Link link = is_top ? 0 : link_from_here(pending_[n][i]);
      if (link > UINT64_MAX >> high_bits_) throw InputError("too many n-grams start with one word");
      widest |= links_[i] = link << high_bits_ | words[i] >> BlockShape::kTagBits;
    }
    const BlockShape shape(size_code, divide_up(std::bit_width(widest), 8));

    const uint64_t floats = HashedTrie::float_bytes(n, table_->order());
    const uint64_t value_bytes = floats + shape.link_bytes();
    const uint64_t block_bytes = shape.slots() * (BlockShape::kTagBytes + value_bytes);
    std::byte* out = prepend(block_bytes);
    // Links go in as whole words, so the last one runs over what follows the block.
    const uint64_t following = load<uint64_t>(out + block_bytes);
    const float* const probs = &table_->probs[n][nodes.begin];
    const float* const backoffs = is_top ? probs : &table_->backoffs[n][nodes.begin];
    for (uint64_t first = 0; first < shape.slots(); first += kBucketSlots) {
      const uint64_t slots = std::min(kBucketSlots, shape.slots() - first);
      std::byte* tag = out;
      out += slots * BlockShape::kTagBytes;
      for (uint64_t slot = first; slot < first + slots; ++slot) {
        const uint32_t i = is_packed ? slot : planner_.occupant(slot);
        const bool is_empty = i == kEmptySlot;
        store(tag, static_cast<uint16_t>(is_empty ? empty_word : words[i]));
        store(out, is_empty ? 0.0f : probs[i]);
        store(out + 4, is_empty ? 0.0f : backoffs[i]);
        store<uint64_t>(out + floats, is_empty ? empty_word >> BlockShape::kTagBits : links_[i]);
        tag += BlockShape::kTagBytes;
        out += value_bytes;
      }
    }
    store(out, following);
    return {used_, shape.bits()};
  }

  std::byte* prepend(size_t size) {
    if (kSlack + used_ + size > buffer_.size()) {
      Buffer<std::byte> larger(4 * (kSlack + used_ + size));
      if (used_ > 0) std::memcpy(larger.end() - kSlack - used_, bytes().data(), used_);
      buffer_ = std::move(larger);
    }
    used_ += size;
    return buffer_.end() - kSlack - used_;
  }

  const BackoffTable* table_ = nullptr;
  Job* job_ = nullptr;
  unsigned high_bits_ = 0;
  Buffer<std::byte> buffer_{kSlack};
  size_t used_ = 0;
  ByOrder<Buffer<Placed>> pending_;
  Buffer<uint64_t> links_;
  SlotPlanner planner_;
};

}  // namespace

Buffer<Node> build_hashed_trie(const BackoffTable& table, const ByteSink& sink, Job& job) {
  constexpr uint64_t kNgramsPerRange = 65536;
  job.stage("building the trie");
  Buffer<Node> unigrams(table.vocabulary.size());
  const std::vector<NodeRange> ranges = table.trie->first_word_ranges(kNgramsPerRange);
  PerWorker<SubtreeWriter> writers(job);
  uint64_t offset = 0;
  job.for_each_in_order(
      ranges.size(),
      [&](size_t range, unsigned worker) {
        writers[worker].write(table, ranges[range], unigrams, job);
      },
      [&](size_t range, unsigned worker) {
        for (NodeIndex word = ranges[range].begin; word < ranges[range].end; ++word) {
          if (unigrams[word].children != 0) unigrams[word].children += offset << BlockShape::kBits;
        }
        sink(writers[worker].bytes());
        offset += writers[worker].bytes().size();
      });
  sink(Buffer<std::byte>(HashedTrie::kPadding));
  return unigrams;
}

}  // namespace nextgram
