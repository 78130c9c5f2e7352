// The tree that summaries are merged along.
#pragma once

#include <vector>

#include "base/node_set.h"

namespace fc {

// A heap over the nodes of one round, with the deciding node first.
class Tree {
 public:
  // Three levels below the root reach 33,000 nodes.
  static constexpr size_t fan_out = 32;

  Tree(const NodeSet& nodes, NodeIndex root);

  NodeIndex root() const { return order_.front(); }
  // `node` must be in the tree, and for `parent`, not its root.
  NodeIndex parent(NodeIndex node) const;
  size_t depth(NodeIndex node) const;
  // The node itself and all below it.
  NodeSet subtree(NodeIndex node) const;
  // The next two nodes in each direction, around a ring.
  NodeSet neighbours(NodeIndex node) const;

 private:
  size_t position(NodeIndex node) const;

  std::vector<NodeIndex> order_;
};

}  // namespace fc
