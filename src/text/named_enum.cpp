#include "text/named_enum.hpp"

#include <algorithm>

namespace cldoctor {

Strings enumerator_names(std::string_view list) {
    std::string names(list);
    std::ranges::replace(names, '_', '-');
    return split(names, ", ");
}

} // namespace cldoctor
