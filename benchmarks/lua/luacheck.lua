-- A real program: Debian's luacheck over Penlight's sources. Debian installs it for Lua 5.1 only.
local modules = "/usr/share/lua/5.1/"
package.path = ("%s;%s?.lua;%s?/init.lua"):format(package.path, modules, modules)

local files = {}
for name in require("lfs").dir(modules .. "pl") do
  if name:find("%.lua$") then files[#files + 1] = modules .. "pl/" .. name end
end
table.sort(files)
print(require("luacheck")(table.move(files, 1, math.ceil(math.min(SCALE, 1) * #files), 1, {})).warnings)
