#pragma once

#include "nextgram/formats/container.h"
#include "nextgram/text/vocabulary.h"

namespace nextgram {

inline void write_vocabulary(const Vocabulary& vocabulary, ContainerWriter& writer) {
  writer.section("vocab.text", bytes_of(vocabulary.arrays().text));
  writer.section("vocab.starts", bytes_of(vocabulary.arrays().starts));
  writer.section("vocab.slots", bytes_of(vocabulary.arrays().slots));
}

// The result keeps the whole file alive.
inline Vocabulary read_vocabulary(const Container& file) {
  return {{chars_of(file.section("vocab.text")), view_as<uint64_t>(file.section("vocab.starts")),
           view_as<Vocabulary::Slot>(file.section("vocab.slots"))},
          file.image().owner};
}

}  // namespace nextgram
