-- A toy server that answers 2,000 requests. It has a leak, which docs/finding-a-leak.md tracks down.
local tally = require "tally"

local pages = {}
local listeners = {}

local function render(name)
  pages[name] = pages[name] or ("<p>" .. name .. "</p>"):rep(200)
  return pages[name]
end

local function subscribe(session, callback)
  listeners[session] = callback
end

local function open_session(user)
  local session = {user = user}
  session.inbox = user:rep(400)
  subscribe(session, function(message) session.last = message end)
  return session
end

local function close_session(session)
  session.closed = true
end

local function handle(request)
  local session = open_session("user" .. request)
  local reply = render("page" .. request % 20):upper() .. session.user
  close_session(session)
  return #reply
end

local sent = 0
for request = 1, 2000 do
  tally.step("request")
  sent = sent + handle(request)
end
print(sent .. " bytes sent")
