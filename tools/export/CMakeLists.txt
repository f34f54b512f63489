# Assembles the HTML report's page, and compiles it into a library. The exports themselves are part of tally_tool.

find_file(TALLY_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as one file that begins with its licence notice")

function(read_asset variable path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(READ "${path}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Modules inside one page cannot import each other, so they become one, in the order of their imports.
set(script "")
foreach(name data view timeline flame tables main)
  read_asset(module html/${name}.js)
  string(REGEX REPLACE "\nimport [^;]*;" "" module "${module}")
  string(REPLACE "\nexport " "\n" module "${module}")
  string(APPEND script "${module}\n")
endforeach()
read_asset(style html/report.css)
read_asset(chart_js "${TALLY_CHART_JS}")
read_asset(page html/page.html)

# The data goes where one string literal ends and the next begins.
set(data ")tally_page\"sv;\nconst std::string_view kPageAfterData = R\"tally_page(")
string(CONFIGURE "${page}" page @ONLY)
configure_file(html/page.cpp.in page.cpp @ONLY)

add_library(tally_html_page STATIC "${CMAKE_CURRENT_BINARY_DIR}/page.cpp")
target_include_directories(tally_html_page PRIVATE ..)
