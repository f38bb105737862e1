--!strict
-- JSON-RPC with a child process. Tasks of its own read and write, so a server that does neither holds up no caller.

local framing = require("./framing")
local json = require("@wrench/json")
local signal = require("../signal")
local text = require("@wrench/text")

local METHOD_NOT_FOUND = -32601
local MAX_UNSENT = 1000
local READ_TIMEOUT = 600000
local EXIT_TIMEOUT = 1000

export type Response = { result: any, error: { code: number?, message: string? }? }

type Message = Response & { id: any, method: string?, params: any }

--- By method. What it returns is the answer, if the server asked for one.
export type Handlers = { [string]: (params: any) -> any }

export type Connection = {
	notify: (method: string, params: any) -> (),
	--- nil if no response came within `timeout`.
	request: (method: string, params: any, timeout: number) -> Response?,
}

local connection = {}

local function last_words(process: Process): string
	local exit = process.wait(EXIT_TIMEOUT)
	local ending = if not exit
		then "it closed its output"
		elseif exit.code then `it ended with exit code {exit.code}`
		else `it was ended by signal {exit.signal}`
	local stderr = text.clean(process.read_stderr() or "")
	local complaint = string.match(stderr, "[^\n]*[Ee]rror[^\n]*") or string.match(stderr, "%S[^\n]*")
	return if complaint then `{ending}: {text.excerpt(complaint, 200)}` else ending
end

--- Calls `lost` once the process can no longer be talked to. Requests that are still open then run out of time.
function connection.open(ctx: Context, process: Process, handlers: Handlers, lost: (why: string) -> ()): Connection
	local outbox = ctx.channel({ capacity = MAX_UNSENT })
	local responded = signal.new(ctx)
	-- false while a request is open.
	local responses: { [number]: Response | false } = {}
	local last_id = 0

	local function send(message: { [string]: any })
		message.jsonrpc = "2.0"
		outbox.send(framing.encode(json.encode(message)))
	end

	local function receive(body: string)
		local message: Message = json.decode(body)
		local method = message.method
		if not method then
			if responses[message.id] == false then
				responses[message.id] = { result = message.result, error = message.error }
				responded.notify()
			end
			return
		end
		local ok, result = false, nil
		if handlers[method] then
			ok, result = pcall(handlers[method], message.params)
		end
		if message.id ~= nil and ok then
			send({ id = message.id, result = if result == nil then json.null else result })
		elseif message.id ~= nil then
			send({ id = message.id, error = { code = METHOD_NOT_FOUND, message = "not supported" } })
		end
	end

	local function read_to_end(): string
		local decode = framing.decoder()
		while true do
			local chunk = process.read(READ_TIMEOUT)
			if not chunk then
				return last_words(process)
			end
			for _, body in decode(chunk) do
				-- A malformed message costs only itself.
				pcall(receive, body)
			end
			-- A flood must leave the plugin's listeners their turn.
			ctx.sleep(0)
		end
	end

	ctx.spawn(function()
		local _, why = pcall(read_to_end)
		lost(why)
	end)
	ctx.spawn(function()
		-- A write fails when the process has ended, which the reader reports.
		repeat
			local ok = pcall(process.write, (outbox.receive()))
		until not ok
	end)

	local function notify(method: string, params: any)
		send({ method = method, params = params })
	end

	local function request(method: string, params: any, timeout: number): Response?
		last_id += 1
		local id = last_id
		responses[id] = false
		send({ id = id, method = method, params = params })
		responded.wait(function()
			return responses[id] ~= false
		end, timeout)
		local response = responses[id]
		responses[id] = nil
		if not response then
			notify("$/cancelRequest", { id = id })
			return nil
		end
		return response
	end

	return { notify = notify, request = request }
end

return connection
