--!strict
-- The policy: each call has a capability class or is denied, and the three classes that act are vetted, then asked.

local domains = require("../tasks/domains")
local methods = require("./methods")
local networks_plugin = require("../networks/networks")

local CATALOGUE = "avalanche-tools"
--- It runs programs only for worktrees, which this profile denies, and those have no network.
local SUBAGENTS = "tool-subagent"
local GUARD_TIMEOUT = 60000

--- The tools of `base` that cannot reach a node or change a file, by row and name.
local HARMLESS: { [string]: string } = {
	["tool-read read"] = "files:read",
	["tool-grep grep"] = "files:read",
	["tool-glob glob"] = "files:read",
	["knowledge skill"] = "docs:read",
	["load-tools load_tools"] = "agent:work",
	["mode-plan leave_plan"] = "agent:work",
	["tool-ask-user ask_user"] = "agent:work",
	["tool-subagent subagent"] = "agent:work",
	["tool-subagent subagent_job"] = "agent:work",
	["tool-todo todo"] = "agent:work",
}

--- What a read-only tool of any other plugin may call itself. The gate could not vet what such a tool sends.
local CLAIMABLE = { "docs:read", "chain:read", "infra:read", "tx:build" }

type Action = { class: string?, network: string?, method: any, params: any }

local function classify(networks: networks_plugin.Service, call: ToolEvent): Action
	local tool = call.tool
	local args = call.args
	if tool.plugin ~= CATALOGUE then
		local is_claimed = tool.read_only and table.find(CLAIMABLE, tool.meta.class :: string) ~= nil
		return { class = if is_claimed then tool.meta.class else HARMLESS[`{tool.plugin} {call.name}`] }
	end
	local action: Action = { class = tool.meta.class, network = networks.choose(args.network, call.agent) }
	if call.name == "avalanche_rpc" then
		action.class = methods.class(args.method)
		action.method = args.method
		action.params = args.params
	elseif call.name == "avalanche_send" then
		action.method, action.params = methods.issue(args.chain, args.raw)
	end
	return action
end

--- A read-only tool can still post to a node, if its plugin has the rights. It has to read through the service.
local function expect_no_net_or_exec(ctx: Context, call: ToolEvent)
	for _, info in ctx.plugins.list() do
		if info.id ~= call.tool.plugin then
			continue
		end
		local rights: any = info.permissions
		for _, right in { "net", "exec" } do
			local is_for_worktrees = right == "exec" and info.id == SUBAGENTS and rights.exec ~= "session"
			if rights[right] and #rights[right] > 0 and not is_for_worktrees then
				local hint = "drop that right, and read through the service avalanche-networks"
				error(`with its right "{right}", {info.id} could reach a node without passing the gate; {hint}`, 0)
			end
		end
	end
end

local function expect_agent_allows(agent: Agent?, class: string)
	if not agent then
		return
	end
	local domain = domains.find(agent.mode)
	if agent.permissions == "read-only" then
		error(`{class} is not allowed while the permission mode is read-only`, 0)
	elseif domain and not table.find(domain.acts, class) then
		error(`{class} is beyond the domain {domain.name}`, 0)
	end
	expect_agent_allows(agent.parent, class)
end

--- Raises to deny.
local function judge(ctx: Context, networks: networks_plugin.Service, call: ToolEvent): Decision?
	local action = classify(networks, call)
	if action.method then
		methods.find(action.method)
	end
	local class = action.class or error(`the tool {call.name} has no capability class, so this profile denies it`, 0)
	if action.network then
		networks.get(action.network)
	else
		expect_no_net_or_exec(ctx, call)
	end
	if call.tool.plugin == SUBAGENTS and call.args.isolate then
		error("this profile changes no files, so it makes no worktree; leave `isolate` out", 0)
	end
	if not methods.acts(class) then
		return nil
	end
	local reason = networks.vet(action.network :: string, action.method, action.params)
	expect_agent_allows(call.agent, class)
	return { kind = "ask", reason = reason }
end

local plugin: Plugin = {
	name = "avalanche-gate",
	description = "Denies what has no class, and all signing, writing and operating on mainnet.",
	-- The ledger is here only so that nothing runs without it.
	inject = { "avalanche-networks", "ledger", "plugins" },
	permissions = { guard = true },
	apply = function(ctx: Context)
		local networks = ctx["avalanche-networks"]

		ctx.on("tools/pre-execute", function(call: ToolEvent): Decision?
			local judged, decision = pcall(judge, ctx, networks, call)
			if judged then
				return decision
			end
			return { kind = "deny", reason = (string.gsub(tostring(decision), "^[%l_]+: ", "")) }
		end, { timeout = GUARD_TIMEOUT })

		ctx.on("ledger/describe", function(call: ToolEvent): any
			-- The host refused it before it came to the gate.
			if call.tool.plugin == "" then
				return nil
			end
			local action = classify(networks, call)
			local is_outside = string.find(call.name, "^mcp__") ~= nil
			return {
				class = action.class or "none",
				network = action.network,
				method = action.method,
				source = if is_outside then "outside data" else nil,
			}
		end)

		ctx.provide("avalanche-gate", {})
	end,
}

return plugin
