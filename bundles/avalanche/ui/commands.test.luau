--!profile avalanche

local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local function visit(t, path, method)
	return t.ctx.http.request({ url = t.command("/dashboard") .. path, method = method })
end

return {
	["a direct read needs no model, and is entered in the ledger"] = function(t)
		local node = helpers.node(t, { eth_getBalance = "0x1" })
		local output, status = t.subcommand("balance", { helpers.BOB, "--network=mainnet", "--block", "12" })
		t.contains(
			output,
			`network: mainnet\naddress: {helpers.BOB}\nbalance: 0.000000000000000001 AVAX (1 wei)\nsource: `
		)
		t.equal({ status, node.heard[1].params, t.requests }, { 0, { helpers.BOB, "0xc" }, {} })
		t.equal(helpers.entries(t)[1].tool, "avalanche_balance")
	end,

	["a slash command takes JSON and signatures, quoted or not"] = function(t)
		local node = helpers.node(t, { eth_getCode = "0x60", eth_call = `0x{string.rep("0", 63)}7` })
		t.equal(json.decode(t.command(`/rpc eth_getCode '["{helpers.BOB}", "latest"]' --json`)).result, "0x60")
		t.equal(node.heard[1].params, { helpers.BOB, "latest" })
		t.contains(t.command(`/call {helpers.BOB} balanceOf(address) {helpers.ALICE} --returns uint256`), "- 7")
		t.equal(string.sub(node.heard[2].params[1].data, 1, 10), "0x70a08231")
	end,

	["wrong usage exits 2 and shows the right one; --help exits 0"] = function(t)
		helpers.node(t)
		local wrong = {
			["ADDRESS is missing"] = {},
			["one word too many"] = { helpers.BOB, "x" },
			["no option --netwrk"] = { helpers.BOB, "--netwrk", "fuji" },
			["takes a whole number"] = { helpers.BOB, "--limit", "-1" },
		}
		for part, words in wrong do
			local output, status = t.subcommand("balance", words)
			t.contains(output, part)
			t.contains(output, "usage: balance ADDRESS")
			t.equal(status, 2)
		end
		local output, status = t.subcommand("balance", { "--help" })
		t.contains(output, "[--network NETWORK]")
		t.equal({ status, select(2, t.subcommand("dashboard", { "70000" })) }, { 0, 2 })
	end,

	["/dashboard takes a port, as the subcommand does"] = function(t)
		local address, stop = t.ctx.http.serve(function()
			return {}
		end)
		local port = string.match(address, ":(%d+)/")
		stop()
		t.ctx.sleep(100)
		t.contains(t.command(`/dashboard {port}`), `:{port}/`)
		t.contains(t.command("/dashboard eighty"), "usage: dashboard [PORT]")
	end,

	["text from a chain cannot pass for another line of facts"] = function(t)
		helpers.node(
			t,
			{ ["avm.getAssetDescription"] = { name = "x\nbalance: 9 AVAX", symbol = "X", denomination = "0" } }
		)
		t.lacks(t.subcommand("asset", { helpers.ID }), "\nbalance")
	end,

	["the dashboard shows tasks, decisions and ledger health, all escaped"] = function(t)
		helpers.node(t)
		t.contains(visit(t, "").body, "None yet")
		local call = { name = "avalanche_rpc", args = { network = "mainnet", method = "<b>eth_sign" } }
		t.turn("<script>pay</script>", { { calls = { call } }, "No." })
		local page = visit(t, "").body
		for _, part in { "Intact. Lines: 1. Receipts: 1.", "&lt;script&gt;pay", "deny by avalanche-gate", "mainnet" } do
			t.contains(page, part)
		end
		t.lacks(page, "<b>")

		local path = t.subcommand("ledger", { "path" })
		t.write(path, (string.gsub(t.read(path), '"denied"', '"ok"')))
		t.contains(visit(t, "").body, "Does not verify: line 1 was changed")
		t.equal({ visit(t, "style.css").status, visit(t, "x").status, visit(t, "", "POST").status }, { 200, 404, 405 })
	end,
}
