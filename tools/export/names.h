// Names as the formats that have no quoting write them.
#pragma once

#include <string>
#include <string_view>

#include "analysis/places.h"

namespace tally::tool {

// Like `plain`, and the characters in `reserved` become "\xNN" too.
[[nodiscard]] std::string escaped(std::string_view text, std::string_view reserved);

// "parse (parser.c:12)": `Place::text` without the file's folders. It is not escaped.
[[nodiscard]] std::string short_text(Place place);

}  // namespace tally::tool
