--!strict
-- Makes a mode of each domain, and runs a request as a task: a subagent in that mode, with a receipt of its own.

local arguments = require("../front/arguments")
local domains = require("./domains")
local json = require("@wrench/json")
local route = require("./router")
local text = require("@wrench/text")

local ASK_USAGE = "[--domain NAME] [--network NAME] [--dry-run] REQUEST"
local ASK_OPTIONS = { domain = "string", network = "string", ["dry-run"] = "boolean" }
local MAX_NOTICE = 300

type Run = (agent: Agent, task: Task, is_quiet: boolean) -> (Outcome, any)

type Task = { request: string, domain: string, network: string, matched: { string }, model: string? }

--- A task on its way to a subagent. `entry` is its handle in the ledger.
type Handover = { task: Task, is_quiet: boolean, entry: any }

local function domain_names(): { string }
	local names = {}
	for index, domain in domains.ALL do
		names[index] = domain.name
	end
	return names
end

local function plan(networks: any, agent: Agent, request: string, options: any): Task
	if options.domain and not domains.find(options.domain) then
		arguments.refuse(`there is no domain "{options.domain}"; use {table.concat(domain_names(), ", ")}`)
	elseif options.network and not table.find(networks.names(), options.network) then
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

local function prefer(networks: any, agent: Agent, name: string)
	local session = agent.id
	agent.ctx.effect(function()
		networks.prefer(session, name)
		return function()
			pcall(networks.prefer, session, nil)
		end
	end)
end

--- An interface draws the calls of its own agent only, and a task's are a subagent's.
local function tell(ctx: Context, call: any)
	local result = call.result
	local data: any = if type(result.data) == "table" then result.data else {}
	local line = if result.error then string.match(result.text, "[^\n]*") else data.summary or "done"
	ctx.ui.notify(`{call.name}: {text.head(tostring(line), MAX_NOTICE)}`)
end

--- Returns the function that runs a task.
local function orchestrate(ctx: Context, networks: any, max_steps: number): Run
	local handovers: { [string]: Handover } = {}

	-- All that a task holds hangs on its subagent, and so ends with it however the command is stopped.
	local function take_over(mode: Context, agent: Agent)
		local parent = agent.parent
		local handover = parent and handovers[parent.id]
		if not parent or not handover then
			return
		end
		local task = handover.task
		handovers[parent.id] = nil
		prefer(networks, agent, task.network)
		local labels = { domain = task.domain, network = task.network, model = task.model }
		handover.entry = ctx.ledger.open(agent, task.request, labels)
		mode.on("turn/end", function(event: { outcome: Outcome })
			handover.entry.close(event.outcome.status)
		end, { timeout = 40000 })
		if not handover.is_quiet then
			mode.on("tools/result", function(call: ToolEvent)
				tell(ctx, call)
			end)
		end
	end

	for _, domain in domains.ALL do
		ctx.agents.preset({
			name = domain.name,
			description = domain.title,
			tools = domains.mask(domain),
			apply = function(mode: Context, agent: Agent)
				local advice = `Your domain: {domain.title}. {domain.advice} If a request lies outside it, say so.`
				mode.prompt.section({ name = "domain", order = 110, text = advice })
				take_over(mode, agent)
			end,
		})
	end

	return function(agent: Agent, task: Task, is_quiet: boolean): (Outcome, any)
		local handover: Handover = { task = task, is_quiet = is_quiet }
		handovers[agent.id] = handover
		local options: AgentOptions =
			{ prompt = task.request, preset = task.domain, model = task.model, max_steps = max_steps }
		local ran, outcome = pcall(ctx.agents.run, options)
		handovers[agent.id] = nil
		if not ran then
			error(outcome, 0)
		end
		return outcome, handover.entry and handover.entry.close(outcome.status)
	end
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

local function add_ask(ctx: Context, networks: any, run: Run)
	arguments.register(ctx, {
		name = "ask",
		description = "Route a request to a domain, and run it as a task",
		usage = ASK_USAGE,
		options = ASK_OPTIONS,
		prose = true,
		run = function(words: { string }, options: any, agent: Agent): number
			local task = plan(networks, agent, text.trim(table.concat(words, " ")), options)
			if options["dry-run"] then
				arguments.show(ctx, { task = task, tools = domains.mask(domains.find(task.domain)) }, options)
				return 0
			end
			local outcome, receipt = run(agent, task, options.json == true)
			if options.json then
				local result = { status = outcome.status, answer = outcome.text, error = outcome.error }
				arguments.show(ctx, { task = task, outcome = result, receipt = receipt }, options)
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
			local listed, lines = {}, {}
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

local function add_network(ctx: Context, networks: any)
	ctx.commands.register({
		name = "network",
		description = "Show or set the network that this session uses by default",
		usage = "[NAME]",
		run = function(line: string, agent: Agent): string?
			if text.trim(line) ~= "" then
				prefer(networks, agent, networks.get(text.trim(line)).name)
			end
			ctx.ui.print(`The default network is {networks.default(agent)}.`, "text")
			return nil
		end,
		complete = function(line: string): { string }
			return arguments.starting(line, networks.names())
		end,
	})
	ctx.ui.status({ name = "network", text = networks.default })
	ctx.prompt.section({
		name = "network",
		order = 105,
		text = function(agent: Agent): string?
			local names = table.concat(networks.names(), ", ")
			return `Networks: {names}. A tool that is given none uses {networks.default(agent)}.`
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
		ctx.prompt.section({ name = "role", order = -100, text = text.trim(require("./role.md")) })
		add_ask(ctx, networks, orchestrate(ctx, networks, config.max_steps))
		add_domains(ctx)
		add_network(ctx, networks)
	end,
}

return plugin
