#include "export/names.h"

#include <fmt/core.h>

#include "io/terminal.h"

namespace tally::tool {

std::string escaped(std::string_view text, std::string_view reserved) {
  std::string result;
  for (const char letter : plain(text)) {
    if (!reserved.contains(letter)) {
      result += letter;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return result;
}

std::string short_text(Place place) {
  place.file.remove_prefix(place.file.rfind('/') + 1);
  return place.text();
}

}  // namespace tally::tool
