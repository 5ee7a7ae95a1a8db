#pragma once

#include <map>
#include <memory>

#include "front/kernel_model/syntax_tree.hpp"
#include "front/launches/values.hpp"

namespace cldoctor::kernel_model {

using compiler::Scalar;

enum class AddressSpace { unnamed, global, local, constant };

/// "__global " and the like.
std::string qualifier_of(AddressSpace space);

struct Type;
using TypeRef = std::shared_ptr<const Type>;

struct Type {
    enum class Kind { other, nothing, number, pointer, array, record, image, sampler };

    struct Member {
        std::size_t offset = 0;
        TypeRef type;
        std::string name;
    };

    Kind kind = Kind::other;
    Scalar scalar = Scalar::i32;
    std::size_t width = 1;                      ///< A vector's lanes, or an array's elements.
    AddressSpace space = AddressSpace::unnamed; ///< Where an object of this type lies.
    bool is_restrict = false;
    bool is_union = false;
    std::size_t size = 0; ///< 0 if it is not known.
    std::size_t alignment = 1;
    TypeRef inner; ///< What a pointer points to, or an array's element.
    std::vector<Member> members;
    std::string name; ///< Of an image, with its access qualifier.

    [[nodiscard]] bool is_number() const { return kind == Kind::number; }
    [[nodiscard]] bool is_real() const { return is_number() && compiler::is_real(scalar); }
    [[nodiscard]] bool is_integer() const { return is_number() && !compiler::is_real(scalar); }
    /// In OpenCL C. Empty for a type that needs a declaration of the program's.
    [[nodiscard]] std::string text() const;
};

/// Where the scalars lie in one element of a buffer. All else in it is padding.
struct Layout {
    struct Field {
        std::size_t offset = 0;
        Scalar type = Scalar::u32;
        bool operator==(const Field&) const = default;
    };

    std::size_t size = 0;
    std::vector<Field> fields;

    [[nodiscard]] bool has_padding() const;
    bool operator==(const Layout&) const = default;
};

/// With no fields for a union, for a type of unknown size, and for a very large one. An array, or a vector without
/// padding, has the layout of its element.
Layout layout_of(const Type& type);

/// Reads the names that Clang gives to types.
class TypeReader {
public:
    explicit TypeReader(std::size_t pointer_size) : pointer_size_(pointer_size) {}

    /// Takes note of a typedef or a record.
    void declare(const SyntaxNode& declaration);
    TypeRef read(const std::string& text);

private:
    struct Typedef {
        std::string text;
        std::size_t alignment = 0;
    };

    Type parse(const std::string& text, int depth) const;
    [[nodiscard]] Type named(const std::vector<std::string_view>& words, int depth) const;
    void declare_record(const SyntaxNode& declaration);

    std::size_t pointer_size_;
    std::map<std::string, Typedef, std::less<>> typedefs_;
    std::map<std::string, Type, std::less<>> records_; ///< The latest one without a tag is under "".
    std::map<std::string, TypeRef> known_;
};

} // namespace cldoctor::kernel_model
