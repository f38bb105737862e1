--!strict
-- JSON-RPC over HTTP. It sends whatever it is given, so it never leaves the networks plugin.

local descriptors = require("./descriptors")
local json = require("@wrench/json")
local methods = require("../policy/methods")
local text = require("@wrench/text")

local TIMEOUT = 20000
local MAX_BYTES = 16000000
local MAX_EXACT = 2 ^ 53
local LONG_NUMBER = "^%-?" .. string.rep("%d", 16) .. "%d*$"

--- `result` is nil for null. Where the node refused the request, `refusal` is what it said and `error` the whole message.
export type Answer = { result: any, source: string, refusal: string?, error: string? }

local json_rpc = {}

--- Some answers hold amounts as JSON numbers. Those that a double could round become strings.
local function quote_long_numbers(body: string): string
	if not string.find(body, "[:,%[]%s*%-?" .. string.rep("%d", 16)) then
		return body
	end
	local pieces = string.split(body, '"')
	local is_string = false
	for index, piece in pieces do
		if not is_string then
			pieces[index] = string.gsub(piece, "[-%d][-+%d.eE]*", function(number: string): string
				return if string.find(number, LONG_NUMBER) then `"{number}"` else number
			end)
		end
		local slashes = 0
		while string.byte(piece, -1 - slashes) == string.byte("\\") do
			slashes += 1
		end
		is_string = if is_string then slashes % 2 == 1 else true
	end
	return table.concat(pieces, '"')
end

local function expect_exact(value: any)
	if type(value) == "number" and math.abs(value) >= MAX_EXACT then
		error("invalid: a number that large is not exact; give it as a string", 0)
	elseif type(value) == "table" then
		for _, item in value :: { [any]: any } do
			expect_exact(item)
		end
	end
end

local function exchange(
	ctx: Context,
	network: descriptors.Network,
	api: string,
	what: string,
	body: string?
): (any, string, number)
	local url = network.urls[api]
	if not url then
		error(`not_found: the network {network.name} has no URL for {what}; add it to the row avalanche-networks`, 0)
	end
	local source = `{what} on {network.name}, from {descriptors.origin(url)}`
	local headers = { ["content-type"] = "application/json" }
	local request: HttpRequest = { url = url, headers = headers, body = body, timeout = TIMEOUT, max_bytes = MAX_BYTES }
	local reached, response = pcall(ctx.http.request, request)
	if not reached then
		error(`failed: {source}: no answer ({response}); check the node, and its URL in the row avalanche-networks`, 0)
	end
	local is_json, answer = pcall(json.decode, quote_long_numbers(response.body), nil)
	if not is_json or type(answer) ~= "table" then
		local advice = if response.status == 429 then "wait, and try again" else "this endpoint may not offer it"
		error(`failed: {source}: the answer (HTTP {response.status}) is not JSON; {advice}`, 0)
	end
	return answer, source, response.status
end

--- Raises unless the node answers, with a result or a refusal.
function json_rpc.send(ctx: Context, network: descriptors.Network, method: string, params: any): Answer
	local api = methods.find(method).api
	local is_empty = params == nil or next(params) == nil
	expect_exact(params)
	local sent = if is_empty then (if api == "c_rpc" then json.array() else {}) else params
	local body = json.encode({ jsonrpc = "2.0", id = 1, method = method, params = sent })
	local answer, source, status = exchange(ctx, network, api, method, body)
	local fault = answer.error
	if fault ~= nil then
		local said = if type(fault) == "table" and fault.data == nil then fault.message or fault else fault
		local refusal = text.head(json.encode(said), 600)
		return { source = source, refusal = refusal, error = `failed: {source}: the node says {refusal}` }
	elseif status ~= 200 or answer.id ~= 1 then
		error(`failed: {source}: the answer (HTTP {status}) is not a JSON-RPC result`, 0)
	elseif api ~= "c_rpc" and answer.result ~= nil and type(answer.result) ~= "table" then
		error(`failed: {source}: the answer is not what was expected (it is no object)`, 0)
	end
	return { result = answer.result, source = source }
end

--- Returns the result and where it came from. Raises on a refusal too.
function json_rpc.call(ctx: Context, network: descriptors.Network, method: string, params: any): (any, string)
	local answer = json_rpc.send(ctx, network, method, params)
	if answer.error then
		error(answer.error, 0)
	end
	return answer.result, answer.source
end

--- An unhealthy node answers with 503 and the same kind of body.
function json_rpc.health(ctx: Context, network: descriptors.Network): (any, string)
	local answer, source, status = exchange(ctx, network, "health", "the health check", nil)
	if type(answer.healthy) ~= "boolean" then
		error(`failed: {source}: the answer (HTTP {status}) is not a health report`, 0)
	end
	return answer, source
end

return json_rpc
