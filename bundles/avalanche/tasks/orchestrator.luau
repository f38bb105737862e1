--!strict
-- `ask`, which routes a request to a domain and runs it as a task, and `domains`.

local arguments = require("../ui/arguments")
local domains = require("./domains")
local json = require("@wrench/json")
local networks_plugin = require("../networks/networks")
local preference = require("./preference")
local print_facts = require("../ui/print_facts")
local route = require("./router")
local runner = require("./runner")
local text = require("@wrench/text")

local ROLE = require("./role.md")

local ASK_USAGE = "[--domain NAME] [--network NAME] [--dry-run] REQUEST"
local ASK_OPTIONS = { domain = "string", network = "string", ["dry-run"] = "boolean" }

type Task = runner.Task

local function domain_names(): { string }
	local names = {}
	for index, domain in domains.ALL do
		names[index] = domain.name
	end
	return names
end

local function plan(networks: networks_plugin.Service, agent: Agent, request: string, options: any): Task
	if options.domain and not domains.find(options.domain) then
		arguments.refuse(`there is no domain "{options.domain}"; use {table.concat(domain_names(), ", ")}`)
	elseif options.network and not table.find(networks.names(), options.network :: string) then
		arguments.refuse(`there is no network "{options.network}"; use {table.concat(networks.names(), ", ")}`)
	elseif request == "" then
		arguments.refuse("say what you want to know")
	end
	local routed = route(request, networks.names())
	return {
		request = request,
		domain = options.domain or routed.domain,
		network = options.network or routed.network or networks.default(agent),
		matched = json.array(if options.domain then nil else routed.matched),
		model = agent.model,
	}
end

local function report(ctx: Context, task: Task, outcome: Outcome, receipt: any)
	if outcome.text ~= "" then
		ctx.ui.print(outcome.text, "markdown")
	end
	if outcome.status ~= "done" then
		ctx.ui.notify(`the task did not finish: {outcome.error or "it was cancelled"}`, "error")
	end
	local evidence = if receipt
		then `receipt {receipt.task} (calls: {receipt.calls}, denied: {receipt.denied})`
		else "no receipt could be written"
	ctx.ui.notify(`{task.domain} on {task.network}; {evidence}`)
end

local function add_modes(ctx: Context)
	for _, domain in domains.ALL do
		ctx.agents.preset({
			name = domain.name,
			description = domain.title,
			tools = domains.mask(domain),
			apply = function(mode: Context)
				local advice = `Your domain: {domain.title}. {domain.advice} If a request lies outside it, say so.`
				mode.prompt.section({ name = "domain", order = 110, text = advice })
			end,
		})
	end
end

local function add_ask(ctx: Context, networks: networks_plugin.Service, max_steps: number)
	arguments.register(ctx, {
		name = "ask",
		description = "Route a request to a domain, and run it as a task",
		usage = ASK_USAGE,
		options = ASK_OPTIONS,
		prose = true,
		run = function(words: { string }, options: any, agent: Agent): number
			local task = plan(networks, agent, text.trim(table.concat(words, " ")), options)
			if options["dry-run"] then
				print_facts(
					ctx,
					{ task = task, tools = domains.mask(domains.find(task.domain) :: domains.Domain) },
					options
				)
				return 0
			end
			local outcome, receipt = runner.run(ctx, task, { max_steps = max_steps, is_quiet = options.json == true })
			if options.json then
				local result = { status = outcome.status, answer = outcome.text, error = outcome.error }
				print_facts(ctx, { task = task, outcome = result, receipt = receipt }, options)
			else
				report(ctx, task, outcome, receipt)
			end
			return if outcome.status == "done" and receipt then 0 else 1
		end,
	})
end

local function add_domains(ctx: Context)
	arguments.register(ctx, {
		name = "domains",
		description = "List the domains, with their tools",
		usage = "",
		options = {},
		run = function(words: { string }, options: any): number
			if words[1] then
				arguments.refuse(`"{words[1]}" is one word too many`)
			end
			local listed = {}
			local lines = {}
			for index, domain in domains.ALL do
				local acts = if #domain.acts > 0 then table.concat(domain.acts, ", ") else "nothing"
				listed[index] = {
					name = domain.name,
					title = domain.title,
					words = string.split(domain.words, " "),
					tools = domains.mask(domain),
					acts = json.array(table.clone(domain.acts)),
				}
				lines[index] = `{domain.name}: {domain.title}\n  tools: {domain.tools}\n  may ask for: {acts}`
			end
			ctx.ui.print(if options.json then json.encode(listed) else table.concat(lines, "\n"), "text")
			return 0
		end,
	})
end

local plugin: Plugin = {
	name = "avalanche-tasks",
	description = "The domains, and `ask`, which runs a request in one.",
	inject = { "agents", "app", "avalanche-networks", "commands", "ledger", "prompt", "ui" },
	permissions = { steer = true, override = { "section:role" } },
	config = {
		type = "object",
		properties = { max_steps = { type = "integer", minimum = 1, default = 30 } },
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: { max_steps: number })
		local networks = ctx["avalanche-networks"]
		ctx.prompt.section({ name = "role", order = -100, text = text.trim(ROLE) })
		add_modes(ctx)
		add_ask(ctx, networks, config.max_steps)
		add_domains(ctx)
		preference.register(ctx, networks)
	end,
}

return plugin
