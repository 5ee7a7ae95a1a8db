#include "cldoctor/queue/node.hpp"

#include <algorithm>

namespace cldoctor::queue::detail {
namespace {

constexpr std::uint64_t countless = std::uint64_t{1} << 31;

/// Writes a tree as an expression, to a limited depth and length.
class Describer {
public:
    std::string describe(const Node& root) {
        write(root, 0, 0);
        return text_;
    }

private:
    static constexpr int deepest = 12;
    static constexpr std::size_t longest = 100;

    /// `binding` is how tightly the surroundings bind: 1 in a sum, 2 in a product, 3 before a dot.
    void write(const Node& node, int depth, int binding) {
        if (depth > deepest || text_.size() > longest) {
            text_ += "...";
            return;
        }
        const bool combines = node.kind == NodeKind::sequence || node.kind == NodeKind::parallel;
        if (node.kind == NodeKind::command) {
            write_command(node, depth, binding);
        } else if (node.function && node.name == "observe") {
            write(*node.children.front(), depth + 1, binding);
        } else if (!node.name.empty() && (!node.function || node.children.empty())) {
            text_ += node.name;
        } else if (combines && node.function) {
            text_ += node.name + "(";
            write_list(node, ", ", depth, 0);
            text_ += ")";
        } else if (combines || node.kind == NodeKind::aside) {
            const int own = node.kind == NodeKind::parallel ? 2 : 1;
            text_ += binding > own ? "(" : "";
            write_list(node, own == 2 ? " * " : " + ", depth, own);
            text_ += binding > own ? ")" : "";
        } else if (node.children.empty()) {
            text_ += "constant";
        } else {
            write(*node.children.front(), depth + 1, 3);
            text_ += suffix_of(node);
        }
    }

    void write_command(const Node& node, int depth, int binding) {
        const bool chained = node.children.front()->kind != NodeKind::constant;
        text_ += chained && binding > 1 ? "(" : "";
        if (chained) {
            write(*node.children.front(), depth + 1, 1);
            text_ += " + ";
        }
        text_ += node.name + (chained && binding > 1 ? ")" : "");
    }

    void write_list(const Node& node, const char* separator, int depth, int binding) {
        text_ += node.children.empty() ? "nothing" : "";
        for (std::size_t index = 0; index < node.children.size() && (index == 0 || !is_cut()); ++index) {
            text_ += index == 0 ? "" : separator;
            write(*node.children[index], depth + 1, binding);
        }
    }

    [[nodiscard]] bool is_cut() const { return text_.size() > longest && text_.ends_with("..."); }

    static std::string suffix_of(const Node& node) {
        switch (node.kind) {
        case NodeKind::shared:
            return ".share";
        case NodeKind::repeat:
            return ".repeat(" + std::to_string(node.times) + ")";
        case NodeKind::recover:
            return ".recover";
        case NodeKind::finally:
            return ".finally";
        default:
            return "";
        }
    }

    std::string text_;
};

} // namespace

Node::Node(NodeParts parts) : NodeParts(std::move(parts)), uses_device(kind == NodeKind::command) {
    std::uint64_t below = 0;
    for (const NodePtr& child : children) {
        if (kind == NodeKind::command) {
            constants.push_back(child->kind == NodeKind::constant ? child->value.get() : nullptr);
        }
        below += kind == NodeKind::command && constants.back() != nullptr ? 0 : child->size;
        uses_device = uses_device || child->uses_device;
    }
    if (kind != NodeKind::shared) {
        size = std::min(1 + std::min(below, countless) * std::min<std::uint64_t>(times, countless), countless);
    }
}

Node::~Node() {
    // The outermost destructor on a thread works through all that the inner ones hand it.
    thread_local std::vector<NodePtr>* orphans = nullptr;
    if (orphans != nullptr) {
        std::ranges::move(children, std::back_inserter(*orphans));
        return;
    }
    orphans = &children;
    while (!children.empty()) {
        const NodePtr last = std::move(children.back());
        children.pop_back();
    }
    orphans = nullptr;
}

NodePtr make_node(NodeParts parts) { return std::make_shared<Node>(std::move(parts)); }

std::string describe(const Node& node) { return Describer().describe(node); }

} // namespace cldoctor::queue::detail
