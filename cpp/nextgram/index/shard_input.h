// Gathering the content of one shard, from documents or from an array of ids.
#pragma once

#include "nextgram/base/error.h"
#include "nextgram/index/alphabet.h"
#include "nextgram/index/shard_writer.h"

namespace nextgram::index {

// The documents of the next shard.
class PendingShard {
 public:
  PendingShard() { clear(); }

  struct Limits {
    size_t symbols;  // a document that is longer gets a shard of its own
    size_t memory;
  };

  // Takes records from `first` on while they fit, and returns the first that did not. One that does
  // not fit an empty shard needs more memory. `metadata` is empty, or has an entry for each record.
  size_t fill(const Patterns& records, std::span<const std::string_view> metadata, size_t first,
              Limits limits);

  bool has_documents() const { return symbols_.size() > 1; }

  // Sends the shard's file to `sink`, and starts the next.
  void write(const ByteSink& sink, Job& job);

 private:
  void clear();

  Buffer<Symbol> symbols_;
  Symbol largest_;
  Records records_;
};

// The largest symbol among ids. Throws InputError for an id that can have none.
template <class Id>
Symbol largest_symbol(std::span<const Id> ids, IdCoding coding) {
  const bool has_separator = std::in_range<Id>(coding.separator());
  const Id separator = has_separator ? coding.separator() : 0;
  Id least = 0, most = 0;
  for (const Id id : ids) {
    const Id token = id == separator ? 0 : id;
    least = std::min(least, token);
    most = std::max(most, token);
  }
  if (std::cmp_less(least, 0) || std::cmp_greater(most, IdCoding::kLargestId)) {
    throw InputError("id ", +(std::cmp_less(least, 0) ? least : most),
                     " is not the separator, and is not from 0 to ", IdCoding::kLargestId);
  }
  return coding.symbol_of(most);
}

// Writes the symbols of `ids` from `position` on. None may be larger than text.largest().
template <class Id>
void copy_ids(std::span<const Id> ids, IdCoding coding, ShardText& text, size_t position) {
  // In the ids' own width, so that the loop is vectorised.
  using Unsigned = std::make_unsigned_t<Id>;
  const bool has_separator = std::in_range<Id>(coding.separator());
  const Unsigned separator = has_separator ? coding.separator() : -1;
  const Symbol largest = text.largest();  // in case the array changes meanwhile
  text.edit([&]<class Item>(std::span<Item> items) {
    std::ranges::transform(ids, items.begin() + position, [=](Unsigned id) -> Item {
      const Item symbol = static_cast<Item>(id) + (id <= separator);
      return has_separator && id == separator ? kSeparator : std::min<Item>(symbol, largest);
    });
  });
}

}  // namespace nextgram::index
