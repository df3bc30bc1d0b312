// For writing a vocabulary's hash table without holding the vocabulary.
#pragma once

#include "nextgram/text/vocabulary.h"

namespace nextgram {

// An entry goes in the first empty slot from `home` on.
struct HomedSlot {
  size_t home;
  Vocabulary::Slot slot;
};

// The entry of a padded token in a table of `slot_count` slots.
HomedSlot slot_of(std::string_view token, WordId id, size_t slot_count);

}  // namespace nextgram
