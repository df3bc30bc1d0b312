#pragma once

#include <memory>

#include "nextgram/base/buffer.h"
#include "nextgram/text/word_id.h"

namespace nextgram {

// How many bytes past its end a "padded" token or text can be read, so that it loads in whole
// words.
inline constexpr size_t kTextPadding = 64;

// A two-way map between ids and tokens, which are arbitrary bytes. It is a view over three arrays
// that files store as they are. Damaged arrays give wrong answers, never a wild read.
// Thread-safe.
class Vocabulary {
 public:
  // One entry of a linearly probed hash table. A token of up to 11 bytes is its own key, so most
  // look-ups touch one cache line; a longer one is keyed by its checksum and then compared.
  struct Slot {
    uint64_t head;
    uint32_t tail;
    uint32_t id_plus_one;  // zero in an empty slot
  };

  struct Arrays {
    std::string_view text;             // all tokens, joined
    std::span<const uint64_t> starts;  // where each begins in `text`, then its size
    std::span<const Slot> slots;
  };

  // `owner` keeps the arrays alive. Throws FormatError if their sizes cannot be right.
  Vocabulary(Arrays arrays, std::shared_ptr<const void> owner);

  const Arrays& arrays() const { return arrays_; }
  size_t size() const { return arrays_.starts.size() - 1; }

  // Requires id < size().
  std::string_view operator[](WordId id) const {
    const size_t end = std::min<size_t>(arrays_.starts[id + 1], arrays_.text.size());
    const size_t begin = std::min<size_t>(arrays_.starts[id], end);
    return {arrays_.text.data() + begin, end - begin};
  }

  // kNoWord if the token is absent.
  WordId find(std::string_view token) const;

  // Writes each padded token's id, or `absent`. The cache misses overlap.
  void find_all(std::span<const std::string_view> tokens, WordId* ids, WordId absent) const;

  // For a model that has only hashes of its words. Its entries, but for the special tokens, are
  // aliases made from those, and the copy finds a token under its alias.
  using Alias = std::array<char, 17>;
  Vocabulary with_aliases(Alias (*alias_of)(std::string_view)) const;
  bool has_aliases() const { return alias_of_ != nullptr; }

  // Whether every id means the same token in both.
  bool operator==(const Vocabulary& other) const;

 private:
  friend class VocabularyBuilder;
  Vocabulary() = default;

  void find_entries(std::span<const std::string_view> tokens, WordId* ids, WordId absent) const;
  std::string_view entry_for(std::string_view token, Alias& room) const;

  Arrays arrays_;
  std::shared_ptr<const void> owner_;
  Alias (*alias_of_)(std::string_view) = nullptr;
};

// A vocabulary that grows. It starts with the special tokens.
class VocabularyBuilder {
 public:
  explicit VocabularyBuilder(size_t expected_size = 0);

  // The token's id, which is the next free one if the token is new.
  WordId add(std::string_view token);

  // Adds a token that is known to be new, without hashing it. Only `finish` may follow.
  void add_distinct(std::string_view token);

  // Frees the hash table. The view then only spells ids, and nothing may be added.
  void forget_hashes() { view_.arrays_.slots = slots_ = {}; }

  // Valid until the next add.
  const Vocabulary& view() const { return view_; }

  // The arrays depend only on the tokens and their order.
  Vocabulary finish() &&;

 private:
  void rehash(size_t slot_count);

  Buffer<char> text_;
  Buffer<uint64_t> starts_;
  Buffer<Vocabulary::Slot> slots_;
  Vocabulary view_;
  size_t hashed_ = 0;  // how many tokens the slots hold
};

}  // namespace nextgram
