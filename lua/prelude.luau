--!strict
-- Runs first in every VM. It closes the sandbox, and turns the host's functions and handles into Lua ones.
--
-- A host function never raises: it returns `false, message`, so that errors reach plugins as strings. One that has
-- to wait returns WAIT, which is yielded to the host; the host does the waiting and resumes with the outcome.

local host: any = ...
local field, WAIT = host.field, host.WAIT
local create, resume, yield, isyieldable = coroutine.create, coroutine.resume, coroutine.yield, coroutine.isyieldable
local find, split, rep = string.find, string.split, string.rep
local move, sort = table.move, table.sort
-- selene: allow(global_usage)
local globals: any = _G

local ARRAY = table.freeze({})

local function finish(status: any, ...: any): ...any
	if status == true then
		return ...
	elseif status ~= WAIT then
		error((...), 0)
	elseif not isyieldable() then
		error("invalid: this call waits, so it cannot be made from a sort comparator, gsub callback or metamethod", 0)
	end
	return finish(yield(WAIT))
end

local function wrap(callback: any): (...any) -> ...any
	return function(...: any): ...any
		return finish(callback(...))
	end
end

local function proxy(handle: any, name: string): any
	local self: any, known: { [any]: any } = {}, {}
	local function index(_: any, key: any): any
		if known[key] then
			return known[key]
		end
		local value, lasting = finish(field(handle, key))
		if type(value) == "function" then
			local method: any = value
			value = function(...: any): ...any
				if rawequal((...), self) then
					error(`invalid: call it with a dot, not a colon:  {name}.{key}(...)`, 0)
				end
				return method(...)
			end
		end
		if lasting then
			known[key] = value
		end
		return value
	end
	local meta: any = { handle }
	meta.__index, meta.__metatable = index, name
	meta.__iter = function(): ...any
		return next, finish(host.keys(handle))
	end
	meta.__tostring = function(): string
		return name
	end
	meta.__newindex = function(_: any, key: any)
		error(`invalid: {name}.{key} cannot be set; keep your own state in a local`, 0)
	end
	return setmetatable(self, meta)
end

-- The innermost frame that is the plugin's own.
local function caller(): (string?, number?)
	for level = 2, 60 do
		local file, line = debug.info(level, "sl")
		if file ~= "[C]" and file ~= "prelude" then
			return file, line
		end
	end
	return nil, nil
end

local function explain(problem: any): any
	local message = if type(problem) == "table" and problem.message then problem.message else problem
	return { tostring(message), caller() }
end

-- A plugin's own coroutines pass the host's waits up, and so may call anything.
local function relay(thread: thread, ok: boolean, ...: any): (boolean, ...any)
	if ok and (...) == WAIT then
		return relay(thread, resume(thread, yield(WAIT)))
	end
	return ok, ...
end

globals.coroutine.resume = function(thread: thread, ...: any): (boolean, ...any)
	return relay(thread, resume(thread, ...))
end

globals.coroutine.wrap = function(body: (...any) -> ...any): (...any) -> ...any
	local thread = create(body)
	return function(...: any): ...any
		return finish(relay(thread, resume(thread, ...)))
	end
end

-- The next four loop inside C, where they can be neither paused nor stopped.
local function is_slow_search(text: any, needle: any): boolean
	return type(text) == "string" and type(needle) == "string" and #needle > 1 and #text * #needle > 2 ^ 24
end

globals.string.find = function(text: any, needle: any, start: any, plain: any): ...any
	if not is_slow_search(text, needle) or not plain and find(needle, "[%^$*+?.(%[%%-]") then
		return find(text, needle, start, plain)
	end
	local from = math.modf(start or 1)
	local first = host.search(text, needle, math.clamp(if from < 0 then #text + from + 1 else from, 1, #text + 1))
	if not first then
		return nil
	end
	return first, first + #needle - 1
end

globals.string.split = function(text: any, separator: any): { string }
	if not is_slow_search(text, separator) or #separator < 16 then
		return split(text, separator)
	end
	local parts: { string } = {}
	local from = 1
	repeat
		local first = host.search(text, separator, from)
		table.insert(parts, string.sub(text, from, (first or 0) - 1))
		from = (first or 0) + #separator
	until not first
	return parts
end

local function less(a: any, b: any): boolean
	return a < b
end

globals.table.sort = function(list: any, comparator: any)
	local may_be_slow = type(list) == "table" and (type(rawget(list, 1)) == "string" or rawlen(list) > 1e5)
	sort(list, comparator or if may_be_slow then less else nil)
end

globals.table.move = function(from: any, first: number, last: number, ...: any): any
	if last - first > 2 ^ 24 then
		error("limit: table.move moves at most 16 million items", 0)
	end
	return (move :: any)(from, first, last, ...)
end

-- Luau would ignore the separator without a word.
globals.string.rep = function(text: string, count: number, separator: string?): string
	return if separator and count > 1 then rep(text .. separator, count - 1) .. text else rep(text, count)
end

globals.print = function(...: any)
	local words: { string } = {}
	for position = 1, select("#", ...) do
		words[position] = tostring((select(position, ...)))
	end
	finish(host.print(table.concat(words, " ")))
end

local modules: { [string]: any } = {}
local loading: { [string]: thread? } = {}

local function run(path: string): any
	local chunk = finish(host.load(path))
	if type(chunk) ~= "function" then
		if path == "@wrench/json" then
			chunk.null = host.NULL
			chunk.array = function(items: any): any
				return setmetatable(items or {}, ARRAY)
			end
		end
		return chunk
	elseif loading[path] == coroutine.running() then
		error(`invalid: {path} requires itself, by way of other modules`, 0)
	end
	loading[path] = coroutine.running()
	local ok, result = xpcall(chunk :: any, explain)
	loading[path] = nil
	if not ok then
		local placed = string.match(result[1], "^%S+:%d+: ") or not result[2]
		error(if placed then result[1] else `{result[2]}:{result[3]}: {result[1]}`, 0)
	end
	return result
end

local function import(path: string): any
	if modules[path] == nil then
		modules[path] = run(path)
	end
	return modules[path]
end

globals.require = function(name: string): any
	if type(name) == "string" and string.sub(name, 1, 1) == "@" then
		return import(name)
	end
	return import(finish(host.find(name, (caller()))))
end

globals.loadstring, globals.getfenv, globals.setfenv, globals.newproxy = nil, nil, nil, nil

return {
	wrap = wrap,
	proxy = proxy,
	import = import,
	array = ARRAY,
	handles = setmetatable({}, { __mode = "v" }),
	enter = function(body: (...any) -> ...any, ...: any): ...any
		return xpcall(body, explain, ...)
	end,
}
