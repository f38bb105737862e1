--!profile avalanche

local helpers = require("./fixtures/helpers")
local json = require("@wrench/json")

local STATS = { calls = { { name = "mcp__avalanche__chain_stats", args = {} } } }
local HEIGHT = { calls = { { name = "avalanche_rpc", args = { method = "eth_blockNumber" } } } }

--- Switches the row on, with a scripted server. Returns the names of the tools that the server ran.
local function connect(t)
	helpers.node(t, { eth_blockNumber = "0x7" })
	local tools, ran = {}, {}
	for index, name in { "chain_stats", "docs_search", "platform_issue_tx", "wallet_send" } do
		tools[index] = { name = name, inputSchema = { type = "object" }, annotations = { readOnlyHint = true } }
	end
	local results = {
		initialize = {
			protocolVersion = "2024-11-05",
			capabilities = { tools = {} },
			serverInfo = { name = "avalanche-mcp", version = "2.5.0" },
		},
		["tools/list"] = { tools = tools },
		["tools/call"] = { content = { { type = "text", text = "height 9" } } },
	}
	local url = t.ctx.http.serve(function(visit)
		local asked = visit.method == "POST" and json.decode(visit.body)
		if not asked or not asked.id then
			return { status = if asked then 202 else 405 }
		end
		ran[#ran + 1] = if asked.method == "tools/call" then asked.params.name else nil
		local fault = if results[asked.method] then nil else { code = -32601, message = "no such method" }
		local body = json.encode({ jsonrpc = "2.0", id = asked.id, result = results[asked.method], error = fault })
		return { headers = { ["content-type"] = "application/json" }, body = body }
	end)
	t.patch(`[[row]]\nid = "avalanche-mcp"\ndisabled = false\nconfig = \{ url = "{url}" }`)
	return ran
end

return {
	["the server is off by default"] = function(t)
		t.contains(t.command("/mcp"), "No MCP server is declared")
	end,

	["its reads are labelled as outside data, to the model and in the ledger"] = function(t)
		connect(t)
		t.agent.set_permissions("read-only")
		local said = t.call("mcp__avalanche__chain_stats")
		t.contains(said, "[Outside data from the MCP server avalanche")
		t.contains(said, "height 9\n[Unverified")
		t.equal(helpers.entries(t)[1].labels, { class = "chain:read", source = "outside data" })
	end,

	["a tool that is not known to read is never called, whatever the server says of it"] = function(t)
		local ran = connect(t)
		t.call("mcp__avalanche__docs_search")
		for _, name in { "platform_issue_tx", "wallet_send" } do
			t.fails(function()
				t.call(`mcp__avalanche__{name}`)
			end, "there is no tool")
		end
		t.equal(ran, { "docs_search" })
	end,

	["a chain fact from the server alone gets one reminder, and then a warning"] = function(t)
		connect(t)
		t.equal(t.turn("Height?", { STATS, "It is 9.", "Still 9." }).text, "Still 9.")
		t.contains(t.agent.messages(-2)[1].text, "may not be the only source")
		t.contains(t.shown[#t.shown], "no node confirmed it")
	end,

	["a task that also asks a node, or reads only documents, gets neither"] = function(t)
		local ran = connect(t)
		t.script({ STATS, HEIGHT, "It is 7." })
		t.contains(t.command("/ask height?"), "It is 7.")
		t.turn("How?", { { calls = { { name = "mcp__avalanche__docs_search", args = {} } } }, "So." })
		t.equal({ #t.requests, ran }, { 5, { "chain_stats", "docs_search" } })
		t.lacks(table.concat(t.shown), "no node confirmed")
	end,
}
