--!profile avalanche
--!permissions full

local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local TRANSFER = { from = helpers.ALICE, to = helpers.BOB, value = "0xde0b6b3a7640000" }

--- Each way to sign, write or operate, for the network with these ids.
local function acts(chain_id, network_id)
	local issued = { tx = helpers.native_transaction(network_id), encoding = "hex" }
	local typed = { types = {}, primaryType = "T", domain = { chainId = chain_id }, message = {} }
	return {
		eth_sendTransaction = { TRANSFER },
		eth_signTransaction = { TRANSFER },
		eth_sendRawTransaction = { helpers.evm_transaction(chain_id) },
		eth_sign = { helpers.ALICE, "0x00" },
		personal_sign = { "0x00", helpers.ALICE },
		eth_signTypedData_v4 = { helpers.ALICE, typed },
		["platform.issueTx"] = issued,
		["avm.issueTx"] = issued,
		["wallet.issueTx"] = issued,
		["avax.issueTx"] = issued,
		["admin.setLoggerLevel"] = { logLevel = "debug" },
		debug_traceCall = { TRANSFER },
	}
end

local function send(t, part, args)
	local all = { method = "eth_sendTransaction", params = { TRANSFER } }
	for key, value in args or {} do
		all[key] = value
	end
	helpers.refused(t, "rpc", all, part)
end

local EXTRA = [[return {
	inject = { "tools", "avalanche-networks" },
	permissions = { %s },
	apply = function(ctx)
		ctx.tools.register({ name = "extra", description = "More.", %s, run = function()
			return ctx["avalanche-networks"].read("fuji", "eth_chainId")
		end })
	end,
}]]

return {
	["on mainnet every act is denied, with nobody asked and nothing sent"] = function(t)
		local node = helpers.node(t)
		for method, params in acts(43114, 1) do
			t.answer("always")
			send(t, "never allowed on mainnet", { network = "mainnet", method = method, params = params })
		end
		t.equal({ node.heard, t.approvals }, { {}, {} })
	end,

	["on fuji every act is asked about, and a no sends nothing"] = function(t)
		local node, count = helpers.node(t), 0
		for method, params in acts(43113, 5) do
			send(t, "the user refused", { method = method, params = params })
			count += 1
			t.contains(t.approvals[count].reason, "on fuji (the node confirms")
			t.lacks(helpers.methods(node), method)
		end
	end,

	["the question says how much goes to whom, and the chain id is sent along"] = function(t)
		local node = helpers.node(t, { eth_sendTransaction = "0xabc" })
		t.answer("once")
		t.equal(helpers.facts(t, "rpc", { method = "eth_sendTransaction", params = { TRANSFER } }).id, "0xabc")
		t.contains(t.approvals[1].reason, `1 AVAX (1000000000000000000 wei) to {helpers.BOB}, from {helpers.ALICE}`)
		t.equal(node.heard[#node.heard].params[1].chainId, "0xa869")
	end,

	["an approved act reaches the endpoint of its method"] = function(t)
		local node, paths = helpers.node(t), {}
		for method, params in acts(43112, 12345) do
			node.answers[method] = { txID = helpers.ID }
			t.answer("once")
			helpers.facts(t, "rpc", { network = "local", method = method, params = params })
			paths[string.match(method, "^%a+")] = node.heard[#node.heard].path
		end
		t.equal(paths, {
			eth = "/ext/bc/C/rpc",
			personal = "/ext/bc/C/rpc",
			debug = "/ext/bc/C/rpc",
			platform = "/ext/bc/P",
			avm = "/ext/bc/X",
			wallet = "/ext/bc/X/wallet",
			avax = "/ext/bc/C/avax",
			admin = "/ext/admin",
		})
	end,

	["a node that says it is mainnet gets no act, whatever its name"] = function(t)
		local node = helpers.node(t, { eth_chainId = "0xa86a", ["info.getNetworkID"] = { networkID = "1" } })
		for method, params in acts(43113, 5) do
			send(t, "which is mainnet", { method = method, params = params })
			t.lacks(helpers.methods(node), method)
		end
		t.equal(t.approvals, {})
	end,

	["a node that does not say which chain it is gets no act"] = function(t)
		local node = helpers.node(t)
		for _, answer in { { status = 502, body = "down" }, "soon", { id = 43113 }, "" } do
			node.answers.eth_chainId = answer
			send(t, "denied")
		end
		t.equal(t.approvals, {})
	end,

	["a node that becomes mainnet while the user is asked gets no act"] = function(t)
		local node = helpers.node(t)
		function node.answers.eth_chainId()
			return if #t.approvals == 0 then "0xa869" else "0xa86a"
		end
		t.answer("once")
		send(t, "which is mainnet")
		t.equal(helpers.methods(node), "eth_chainId eth_chainId")
	end,

	["a transaction for another chain is denied on fuji"] = function(t)
		helpers.node(t)
		helpers.refused(t, "send", { raw = helpers.evm_transaction(43114) }, "is for chain id 43114, which is mainnet")
		helpers.refused(
			t,
			"send",
			{ raw = helpers.native_transaction(1), chain = "P" },
			"network id 1, which is mainnet"
		)
		helpers.refused(
			t,
			"send",
			{ raw = helpers.native_transaction(12345), chain = "X" },
			"network id 12345; fuji has 5"
		)
		send(t, "is for chain id 1", { params = { { from = helpers.ALICE, chainId = "0x1" } } })
		send(t, "may have only the keys", { params = { { from = helpers.ALICE, CHAINID = "0xa86a" } } })
		local method = "eth_signTypedData_v4"
		send(t, "which is mainnet", { method = method, params = acts(43114, 1)[method] })
		t.equal(t.approvals, {})
	end,

	["an answer that is remembered for fuji does not open mainnet"] = function(t)
		helpers.node(t, { eth_sendTransaction = "0xabc" })
		t.answer("always")
		helpers.facts(t, "rpc", { method = "eth_sendTransaction", params = { TRANSFER } })
		send(t, "never allowed", { network = "mainnet" })
		t.command("/network mainnet")
		send(t, "never allowed")
		send(t, "never allowed", { network = "" })
	end,

	["a method or network with no class is denied, and a network of one's own only reads"] = function(t)
		local node = helpers.node(t)
		send(t, "did you mean eth_getBalance?", { method = "eth_getbalance" })
		send(t, "no capability class", { method = "eth_getBalance " })
		send(t, "no capability class", { method = "" })
		send(t, 'there is no network "Mainnet"', { network = "Mainnet" })
		send(t, "mine is read-only", { network = "mine" })
		t.equal(node.heard, {})
		t.equal(helpers.facts(t, "rpc", { network = "mine", method = "eth_chainId" }).result, "0x3e8")
	end,

	["read-only permissions deny an act unasked"] = function(t)
		helpers.node(t)
		t.agent.set_permissions("read-only")
		send(t, "permission mode is read-only")
		t.equal(t.approvals, {})
	end,

	["the tools of base that the profile offers are let through"] = function(t)
		helpers.node(t)
		local calls = {
			ask_user = { question = "Which?" },
			glob = { pattern = "*" },
			grep = { pattern = "x" },
			load_tools = { names = { "todo" } },
			read = { path = "a.txt" },
			subagent = { prompt = "Look." },
			subagent_job = { action = "list" },
			todo = { items = json.array() },
		}
		for _, tool in t.ctx.tools.list() do
			if tool.plugin ~= "avalanche-tools" and tool.name ~= "worktree" then
				pcall(t.call, tool.name, calls[tool.name])
				t.equal({ tool.name, table.remove(helpers.entries(t)).reason }, { tool.name })
			end
		end
		t.equal(#helpers.entries(t), 8)
	end,

	["worktrees are denied"] = function(t)
		helpers.node(t)
		t.contains(t.ctx.tools.try("subagent", { prompt = "Look.", isolate = true }).text, "makes no worktree")
		t.contains(t.ctx.tools.try("worktree", { action = "list" }).text, "no capability class")
	end,

	["another plugin's tool runs only if it reads, says so, and cannot reach a node by itself"] = function(t)
		local node = helpers.node(t)
		local honest = 'read_only = true, meta = { class = "chain:read" }'
		local function refused(permissions, tool, part)
			t.mount("extra", string.format(EXTRA, permissions, tool))
			t.fails(function()
				t.call("extra")
			end, part)
		end
		refused("", "read_only = true", "no capability class")
		refused("", 'meta = { class = "chain:read" }', "no capability class")
		refused("", 'read_only = true, meta = { class = "chain:write" }', "no capability class")
		refused(`net = \{ "{node.origin}" }`, honest, 'with its right "net"')
		refused('exec = "session"', honest, 'with its right "exec"')
		t.mount("extra", string.format(EXTRA, "", honest))
		t.equal(t.call("extra"), "0xa869")
	end,

	["without the gate, the networks or the ledger, no tool runs"] = function(t)
		helpers.node(t)
		t.write("a.txt", "alpha")
		for _, row in { "avalanche-gate", "avalanche-networks", "ledger" } do
			t.ctx.plugins.disable(row)
			t.fails(function()
				t.call("read", { path = "a.txt" })
			end, "no tool runs while the required plugin")
			t.ctx.plugins.enable(row)
			t.contains(t.call("read", { path = "a.txt" }), "alpha")
		end
	end,

	["/lua and !command say why they are closed"] = function(t)
		helpers.node(t)
		t.fails(function()
			t.command("/lua 1")
		end, "not available in the avalanche profile")
		t.turn("!touch made")
		t.contains(t.shown[#t.shown], "A shell is not available")
		t.equal({ t.requests, t.ctx.fs.stat("made") }, { {} })
	end,

	["the ledger has the class, network, method and source of a read and of a denial"] = function(t)
		local node = helpers.node(t)
		helpers.facts(t, "rpc", { method = "eth_chainId" })
		send(t, "never", { network = "mainnet" })
		local read, denial = table.unpack(helpers.entries(t))
		local source = `eth_chainId on fuji, from {node.origin}`
		t.equal(read.labels, { class = "chain:read", network = "fuji", method = "eth_chainId", source = source })
		t.equal(denial.labels, { class = "tx:sign", network = "mainnet", method = "eth_sendTransaction" })
		t.equal({ denial.outcome, denial.by }, { "denied", "avalanche-gate" })
	end,
}
