--!strict
-- The `t` that a test gets. The host calls `run` once for each test, in a new kernel.

local json = require("@wrench/json")
local text = require("@wrench/text")

-- Fields that are asked of the host each time they are read.
local LIVE_FIELDS: { string } = { "agent", "shown", "progress", "approvals", "cues" }

local function show(value: any): string
	if type(value) == "string" then
		return (string.gsub(string.format("%q", text.head(value, 2000)), "\n", "n"))
	end
	local ok, encoded = pcall(function()
		return json.encode(value)
	end)
	return if ok and value ~= nil then text.head(encoded, 2000) else tostring(value)
end

local function deep_equal(a: any, b: any): boolean
	if rawequal(a, b) or type(a) ~= "table" or type(b) ~= "table" then
		return a == b
	end
	for key, value in a :: any do
		if not deep_equal(value, (b :: any)[key]) then
			return false
		end
	end
	for key in b :: any do
		if (a :: any)[key] == nil then
			return false
		end
	end
	return true
end

local function contains(whole: any, part: string): boolean
	if type(whole) ~= "string" then
		error(`expected a string, got {show(whole)}`)
	end
	return string.find(whole, part, 1, true) ~= nil
end

local function add_expectations(t: any)
	function t.equal(actual: any, expected: any)
		if not deep_equal(actual, expected) then
			error(`expected {show(expected)}, got {show(actual)}`)
		end
	end

	function t.contains(whole: string, part: string)
		if not contains(whole, part) then
			error(`expected {show(part)} in {show(whole)}`)
		end
	end

	function t.lacks(whole: string, part: string)
		if contains(whole, part) then
			error(`did not expect {show(part)} in {show(whole)}`)
		end
	end

	function t.fails(action: () -> ...any, part: string): string
		local ok, result = pcall(action)
		if ok then
			error(`expected a failure with {show(part)}, got {show(result)}`)
		end
		t.contains(tostring(result), part)
		return tostring(result)
	end
end

local function add_model(t: any, ctx: Context)
	local replies: { any } = {}
	local remove_provider: Undo? = nil

	local function stream(request: Request): Reply
		table.insert(t.requests, request)
		local reply: any = table.remove(replies, 1) or error("the script has no more replies", 0)
		reply = if type(reply) == "function" then (reply :: any)(request) else reply
		return if type(reply) == "string" then { text = reply } else reply
	end

	function t.model(settings: ModelSettings)
		if remove_provider then
			remove_provider()
		end
		remove_provider =
			ctx.llm.provider({ name = "scripted", default_model = "model", settings = settings, stream = stream })
	end

	function t.script(more: { any })
		table.move(more, 1, #more, #replies + 1, replies)
	end

	function t.turn(prompt: string, more: { any }?): Outcome
		t.script(more or {})
		t.prompt(prompt)
		return t.agent.wait()
	end

	t.model({})
end

local function run(ctx: Context, harness: any, test: (t: any) -> ())
	local t: any = table.clone(harness)
	t.ctx = ctx
	t.requests = {}
	t.open = nil
	for _, key in LIVE_FIELDS do
		t[key] = nil
	end
	add_expectations(t)
	add_model(t, ctx)
	-- Tests count messages, and must not depend on the date.
	t.setenv("WRENCH_PLACE", "off")

	function t.resume()
		if #ctx.session.read(t.agent.id) == 0 then
			error("invalid: the session has no log to resume from yet; use t.turn or t.call before t.resume", 0)
		end
		harness.open()
	end

	local function index(_: any, key: string): any
		if table.find(LIVE_FIELDS, key) then
			return harness[key]()
		end
		local names = table.clone(LIVE_FIELDS)
		for name in t :: { [string]: any } do
			table.insert(names, name)
		end
		table.sort(names)
		error(`t has no \`{key}\`; it has {table.concat(names, ", ")}`)
	end

	harness.open()
	test(setmetatable(t, { __index = index }))
end

return { run = run }
