#pragma once

#include <vector>

#include "nextgram/base/column.h"
#include "nextgram/base/job.h"
#include "nextgram/text/word_id.h"

namespace nextgram {

inline constexpr unsigned kMaxOrder = 64;

// Throws InputError unless the order is from 1 to kMaxOrder.
unsigned checked_order(int64_t order);

// One T for each n from 1 to the order.
template <class T>
class ByOrder : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  T& operator[](unsigned n) { return this->data()[n - 1]; }
  const T& operator[](unsigned n) const { return this->data()[n - 1]; }
  unsigned order() const { return static_cast<unsigned>(this->size()); }
};

// An n-gram's index among those of its order.
using NodeIndex = uint64_t;

struct NodeRange {
  NodeIndex begin = 0;
  NodeIndex end = 0;
  uint64_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

// A set of n-grams that holds every prefix, without values: those are arrays beside it. Each order
// is sorted by ids, so a context's continuations are one range of the next order, and so is all
// that starts with a range of words. Every word is a 1-gram, whose index is its id.
struct NgramTrie {
  ByOrder<Buffer<WordId>> words;  // the last word of each n-gram
  ByOrder<Column> first_child;    // one more than `words`; none for the top order

  // The 1-grams, and room for `sizes` n-grams of each order.
  explicit NgramTrie(const ByOrder<uint64_t>& sizes);

  unsigned order() const { return words.order(); }
  uint64_t size(unsigned n) const { return words[n].size(); }
  ByOrder<uint64_t> sizes() const;

  // These require n < order().
  NodeRange children(unsigned n, NodeRange parents) const {
    return {first_child[n][parents.begin], first_child[n][parents.end]};
  }
  NodeRange children(unsigned n, NodeIndex parent) const {
    return children(n, {parent, parent + 1});
  }
  // The n-gram of which `child` is a continuation.
  NodeIndex parent(unsigned n, NodeIndex child) const;

  // The n-grams whose first word is `word`.
  NodeRange starting_with(WordId word, unsigned n) const {
    NodeRange nodes{word, word + 1};
    for (unsigned k = 1; k < n; ++k) nodes = children(k, nodes);
    return nodes;
  }

  // Calls task(contexts, worker) on ranges of n-grams with about equally many continuations.
  // Childless n-grams at the start of the order may be left out.
  void for_context_ranges(unsigned n, Job& job,
                          const std::function<void(NodeRange, unsigned)>& task) const;

  // Cuts the vocabulary into ranges that start roughly `ngrams` n-grams each.
  std::vector<NodeRange> first_word_ranges(uint64_t ngrams) const;
};

// Spells the n-grams of one order, from `first` on.
class NgramCursor {
 public:
  // Requires first < trie.size(n).
  NgramCursor(const NgramTrie& trie, unsigned n, NodeIndex first);

  // Moves to `node`, at or after the current one. Returns how many leading words stayed the same.
  unsigned move_to(NodeIndex node);

  // Positions count from 1.
  NodeIndex node(unsigned position) const { return path_[position]; }
  WordId word(unsigned position) const { return trie_.words[position][path_[position]]; }

 private:
  const NgramTrie& trie_;
  ByOrder<NodeIndex> path_;
};

}  // namespace nextgram
