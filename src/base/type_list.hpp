// A list of types, for code that is written once and applied to each of them.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace gpumon {

template <typename... Types>
struct type_list {
    static constexpr std::size_t size = sizeof...(Types);

    template <typename Type>
    static constexpr bool has = (std::is_same_v<Type, Types> || ...);

    template <typename Type>
    static constexpr std::size_t index_of = [] {
        std::size_t index = 0;
        (void)((std::is_same_v<Type, Types> || (++index, false)) || ...);
        return index;
    }();

    // A tuple with one `Holder<Type>` for each type.
    template <template <typename> typename Holder>
    using tuple_of = std::tuple<Holder<Types>...>;

    // `Template<Types...>`
    template <template <typename...> typename Template>
    using applied_to = Template<Types...>;

    // Calls a lambda of the form `[]<typename Type>() {...}` for each type, in order.
    static constexpr void for_each(auto visit) { (visit.template operator()<Types>(), ...); }
};

}  // namespace gpumon
