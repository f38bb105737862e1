--!profile avalanche

local domains = require("./domains")
local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")
local route = require("./router")

local function calling(name, args)
	return { calls = { { name = name, args = args } } }
end

local function ask(t, ...)
	local output, status = t.subcommand("ask", { "--json", ... })
	return json.decode(output), status
end

return {
	["a request goes to the domain of its words, and to the one network that it names"] = function(t)
		local requests = {
			[`What is the balance of {helpers.BOB}?`] = "accounts",
			["hello"] = "accounts",
			["How much USDC is in my wallet?"] = "contracts",
			["What does owner() return?"] = "contracts",
			["List the biggest validators"] = "staking",
			[`balance of {helpers.P_ADDRESS}`] = "staking",
			["Which validators does this L1 have?"] = "l1s",
			[`What does {helpers.X_ADDRESS} hold?`] = "assets",
			["Did my Warp message arrive?"] = "interchain",
			["Is my node healthy?"] = "nodes",
		}
		local names = { "fuji", "local", "mainnet" }
		for request, domain in requests do
			t.equal({ request, route(request, names).domain }, { request, domain })
		end
		t.equal(route("fees on Mainnet", names).network, "mainnet")
		t.equal(route("fees on the testnet", names).network, "fuji")
		t.equal(route("fuji or mainnet?", names).network, nil)
	end,

	["the seven domains name only tools that exist, and all of them between them"] = function(t)
		local masked, registered = {}, {}
		for _, domain in domains.ALL do
			for _, name in domains.mask(domain) do
				masked[name] = true
			end
		end
		for _, tool in t.ctx.tools.list() do
			registered[tool.name] = tool.plugin == "avalanche-tools" or nil
		end
		masked.load_tools, masked["mcp__avalanche__*"] = nil, nil
		t.equal({ #json.decode((t.subcommand("domains", { "--json" }))), masked }, { 7, registered })
	end,

	["a task runs with the selected model, its domain's tools and its network, and gets one receipt"] = function(t)
		local node = helpers.node(t, { ["platform.getCurrentValidators"] = { validators = json.array() } })
		t.agent.set_model("scripted/other")
		t.script({ calling("avalanche_validators", {}), "None." })
		local done, status = ask(t, "validators", "on", "mainnet?")
		t.equal({ status, done.outcome.answer, node.heard[1].network }, { 0, "None.", "mainnet" })
		t.equal(done.receipt.labels, { domain = "staking", network = "mainnet", model = "scripted/other" })
		t.equal({ done.receipt.calls, done.receipt.head }, { 1, helpers.entries(t)[1].hash })
		t.equal(#json.decode((t.subcommand("receipt", { "list", "--json" }))), 1)

		local request = t.requests[1]
		t.contains(request.model, "other")
		t.contains(request.system, "Your domain: Validators and staking")
		t.lacks(request.system, "coding agent")
		local offered = json.encode(request.tools)
		t.contains(offered, '"avalanche_staking"')
		t.lacks(offered, '"avalanche_peers"')
		t.lacks(offered, '"read"')
		t.contains(t.command("/network"), "fuji")
	end,

	["a task is held to its domain, by tool and by method"] = function(t)
		local node = helpers.node(t)
		local send = { method = "eth_sendRawTransaction", params = { helpers.evm_transaction(43113) } }
		t.script({ calling("avalanche_peers", {}), calling("avalanche_rpc", send), "I cannot." })
		t.equal(ask(t, "--domain", "l1s", "anything").receipt.denied, 2)
		t.contains(helpers.entries(t)[2].reason, "chain:write is beyond the domain l1s")
		t.equal({ helpers.methods(node), t.approvals }, { "eth_chainId", {} })
	end,

	["/ask shows each call with its source, then the answer and the receipt"] = function(t)
		local node = helpers.node(t)
		t.script({ calling("avalanche_rpc", { method = "eth_chainId" }), "It is 43113." })
		local expected =
			`avalanche_rpc: eth_chainId on fuji, from {node.origin}\nIt is 43113.\naccounts on fuji; receipt `
		t.contains(t.command("/ask which chain?"), expected)
	end,

	["a task that fails exits 1, and its receipt says so"] = function(t)
		helpers.node(t)
		local done, status = ask(t, "fees")
		t.equal({ status, done.outcome.status, done.receipt.status }, { 1, "failed", "failed" })
	end,

	["a task whose command is cancelled still gets its receipt"] = function(t)
		helpers.node(t)
		local asked = t.ctx.channel()
		local ended = t.ctx.channel()
		t.ctx.on("session/end", function()
			ended.send(true)
		end, { order = 1000 })
		t.script({
			function()
				asked.send(true)
				t.ctx.channel().receive()
			end,
		})
		local cancel = t.ctx.spawn(function()
			t.command("/ask fees")
		end)
		asked.receive()
		cancel()
		ended.receive()
		local receipts = t.ctx.ledger.receipts(10)
		t.equal({ #receipts, receipts[1].status, receipts[1].title }, { 1, "cancelled", "fees" })
	end,

	["a dry run shows the task and asks no model"] = function(t)
		helpers.node(t)
		t.contains(t.command("/ask --dry-run what's my node's version?"), "domain: nodes")
		t.equal(t.requests, {})
	end,

	["ask with no request, or an unknown domain or network, exits 2"] = function(t)
		helpers.node(t)
		for _, words in { {}, { "--domain", "nft", "x" }, { "--network", "goerli", "x" }, { "x", "--domain" } } do
			local output, status = t.subcommand("ask", words)
			t.contains(output, "usage: ask")
			t.equal(status, 2)
		end
	end,

	["/network sets the default for tools, tasks and the prompt"] = function(t)
		local node = helpers.node(t)
		t.command("/network mainnet")
		t.command("/network local")
		t.turn("Which?", { calling("avalanche_rpc", { method = "eth_chainId" }), "That." })
		t.equal({ node.heard[1].network, ask(t, "--dry-run", "fees").task.network }, { "local", "local" })
		t.contains(t.requests[1].system, "uses local")
	end,
}
