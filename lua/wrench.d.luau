-- The whole Lua API. The type checker, editors, docs/api.md and `plugin_inspect` all read this file,
-- and a test compares it with what the host offers. A line `-- ## name: title` starts a topic.
-- In `require`, the `| ""` keeps the type checker from widening the name to `string`.

-- ## plugin: What a plugin file returns
-- Calls use a dot, never a colon, and look synchronous. Times are milliseconds. A failure raises a string
-- that starts with `denied:`, `not_found:`, `exists:`, `timeout:`, `invalid:`, `conflict:`, `limit:`,
-- `cancelled:`, `gone:` or `failed:`. Values are copied on their way in and out of a plugin.
-- A name means one thing throughout. `timeout` is a time, `limit` a count and `max_bytes` a size. `kind` tells the
-- shapes of a value apart. `plugin` is a row's id. `error` is set where something failed: to the message, or to true
-- on a tool's result, whose `text` is the message. A pattern is the first argument, and options are the last.
-- `error("denied: ...")` puts a file and line in front of the prefix. To raise the prefix first, pass the level 0.
-- An unknown key raises, so `if ctx.ui.pick then` cannot test for one: ask `ctx.has`.

--- Takes a registration back. Unloading the plugin does the same.
export type Undo = () -> ()

--- A JSON Schema.
export type Schema = { [string]: any }

--- A list, or "session": whatever the calling agent's permission mode and the user's approvals allow.
export type Allowed = { string } | "session"

export type Permissions = {
	--- Folders, files or globs. {workspace}, {home}, {wrench_home} and {data} expand. {data} needs no right.
	read: Allowed?,
	--- Like `read`, which it implies.
	write: Allowed?,
	--- Programs, by name or path. They are confined to this plugin's `read` and `write`.
	exec: Allowed?,
	--- Hosts ("example.com", "*.example.com", "localhost:8080"), URL prefixes, or "*".
	net: Allowed?,
	--- Names of environment variables.
	env: { string }?,
	--- Names or globs of the tools that it may call.
	tools: Allowed?,
	--- Hear sessions, turns and tool results, and read history and logs.
	observe: boolean?,
	--- Change what the model sees: `prompt`, `agents`, `llm` and the agent events. Implies `observe`.
	steer: boolean?,
	--- Listen to `tools/pre-execute`. While such a plugin is not active, every tool call is denied.
	guard: boolean?,
	--- Speak for the user: answer approvals, widen the permission mode, switch other plugins on and off.
	approve: boolean?,
	--- Serve on loopback.
	listen: boolean?,
	--- Talk to the declared MCP servers directly, as the plugin that makes tools of them must.
	mcp: boolean?,
	--- Take keys, and read and change what the user is typing. `--yes` never grants it.
	input: boolean?,
	--- What it may cover: "tool:bash", "service:notes"; likewise a command, subcommand, section, preset, provider or page.
	override: { string }?,
}

--- The top level of the file runs with no rights: do the work in `apply`.
export type Plugin = {
	name: string?,
	description: string?,
	--- The services that `ctx` offers. The plugin waits until all of them exist.
	inject: { string }?,
	permissions: (Permissions | (config: any) -> Permissions)?,
	--- A schema for the row's config. A property may have a `default`, name an `env` variable that fills it
	--- (which counts as declaring it), and have `format = "path"`, which makes it absolute.
	--- A top-level list with `accumulate = true` keeps the items of earlier layers, which a later config would replace.
	config: Schema?,
	apply: (ctx: Context, config: any) -> (),
}

-- ## ctx: Events, services, effects and tasks
-- Whatever is made through a `ctx` ends with it: the plugin's when it unloads, `call.ctx` with the tool
-- call, `agent.ctx` with the agent. Tools, sections and listeners made on `agent.ctx` are that agent's alone.

--- `workspace` is the `cwd` of the agent that the running code works for. Where that is a folder of its own, such as
--- a worktree, `origin` is the folder that Wrench was started in.
export type Paths = { workspace: string, origin: string?, home: string, wrench_home: string, data: string }

--- One plugin that injects your service. `effect` ties clean-up to that plugin.
export type Consumer = { id: string, effect: (setup: () -> (() -> ())?) -> Undo }

--- Between tasks. What is sent is not copied, and counts towards the sender's memory.
export type Channel = {
	--- Waits while the channel is full. Raises `gone:` once it is closed. The value cannot be nil.
	send: (value: any) -> (),
	--- The oldest value. With none, it waits for at most `timeout`, and gives nil and the reason.
	receive: (timeout: number?) -> (any, ("timeout" | "closed")?),
	--- What was sent can still be received.
	close: () -> (),
}

export type Context = {
	--- The id of this plugin's row.
	id: string,
	paths: Paths,
	--- Whether the API has a name: "scope", "tools.try", "agent.root", "@wrench/yaml", an event, or a key of a type,
	--- such as "ExecOptions.raw". It came with level 2, which `api = 2` in bundle.toml asks for.
	has: (name: string) -> boolean,
	--- Listeners run by `order` (default 0), then row id. `timeout` is 10,000 by default, 600,000 at most.
	on: (event: string, listener: (payload: any) -> ...any, options: { order: number?, timeout: number? }?) -> Undo,
	--- Tells every listener, without waiting. Name your events "plugin-name/event".
	emit: (event: string, payload: any?) -> (),
	--- Asks listeners in turn, and returns the first answer that is not nil.
	serial: (event: string, payload: any?) -> any,
	--- Passes a table through the listeners. Each returns the keys that it changes.
	waterfall: (event: string, payload: { [string]: any }) -> any,
	--- Offers a service: a table of functions, or `function(consumer: Consumer)` that returns one per consumer.
	provide: (name: string, methods: any, options: { fallback: boolean? }?) -> Undo,
	--- An optional dependency: `apply` runs with a child `ctx` whenever all of `names` exist.
	inject: (names: { string }, apply: (ctx: Context) -> ()) -> Undo,
	--- Runs `setup`, which returns its own undo. An undo gets two seconds.
	effect: (setup: () -> (() -> ())?) -> Undo,
	--- With `body`: runs it with a child `ctx` that ends when it returns, raises or is cancelled, and returns its results.
	--- Without: returns a child `ctx`, and the function that ends it.
	scope: (body: ((ctx: Context) -> ...any)?) -> ...any,
	--- `capacity` is 100 by default, 10,000 at most.
	channel: (options: { capacity: number? }?) -> Channel,
	--- A task or timer outlives the tool call that starts it. Undoing it ends it where it stands, even from within.
	spawn: (task: () -> ()) -> Undo,
	sleep: (ms: number) -> (),
	after: (ms: number, task: () -> ()) -> Undo,
	every: (ms: number, task: () -> ()) -> Undo,
	--- Runs the functions side by side and returns their first results, in order. Raises if one does.
	--- A nil result is `json.null` there, which is truthy.
	all: (tasks: { () -> ...any }) -> { any },
	--- Runs `task`, and raises `timeout:` if it takes longer. Cancelled code stops at once, and no `pcall` in it
	--- sees that: tie clean-up to a `scope`.
	timeout: (ms: number, task: () -> ...any) -> ...any,
	--- Runs `task` to its end even if the call is cancelled or the plugin reloads, for at most `ms` (30,000).
	shield: (ms: number, task: () -> ...any) -> ...any,
	--- Runs source in a new VM that has no rights, only `globals`. Returns what the source returns.
	eval: (source: string, globals: { [string]: any }?) -> ...any,
	--- Shows a line to the user, under the plugin's id. `print` does the same.
	log: (...any) -> (),

	tools: Tools,
	prompt: Prompt,
	commands: Commands,
	ui: Ui,
	app: App,
	agents: Agents,
	llm: Llm,
	session: Sessions,
	fs: Fs,
	exec: Exec,
	http: Http,
	env: Env,
	store: Store,
	index: Index,
	mcp: Mcp,
	plugins: Plugins,
	--- Services that other plugins provide.
	[string]: any,
}

-- ## tools: Tools that the model, plugins and people call

--- `data` is base64.
export type Image = { media_type: string, data: string }

export type Call = {
	id: string,
	name: string,
	agent: Agent,
	--- "model", "user", or the id of the plugin that calls.
	caller: string,
	--- Ends with this call, however it ends.
	ctx: Context,
	--- The `!command` that a person has just typed, without the `!`, if this call is made for that.
	typed: string?,
	--- Says what the call is doing now.
	progress: (text: string) -> (),
	--- Appends to the output that is shown while the call runs. Escapes are removed and keys masked. It is no part of
	--- the result, unless the call is cancelled: its last 16,000 bytes then follow the error, and pass `tools/post-execute`.
	output: (text: string) -> (),
	--- Adds an image to the result.
	add_image: (image: Image) -> (),
}

--- Paths are as `fs` takes them, so they may be relative. Commands are lines of shell.
export type Touches = { reads: { string }?, writes: { string }?, commands: { string }? }

--- `denied_by` is set if the call never ran: to a guard's row id, "user" or "host".
export type ToolOutcome = { text: string, data: any, error: boolean, denied_by: string? }

export type Tool = {
	--- Letters, digits, `_` and `-`; 64 at most.
	name: string,
	description: string,
	--- A schema of type "object". Arguments are checked against it before `run`. The model sees the properties in
	--- the order of `propertyOrdering`, or else of `required`, and the rest by name.
	parameters: Schema?,
	--- Read-only calls run side by side, and cannot write, whatever the plugin's rights.
	read_only: (boolean | (args: any) -> boolean)?,
	--- Mends arguments that are not yet checked: returns those that guards will see and `run` will get, or nil.
	--- A second result is a note, which is appended if the call succeeds. It runs as `touches` does.
	prepare: ((args: any) -> (any, string?))?,
	--- The arguments of the simpler calls that this one amounts to, 100 at most. Guards and listeners hear of each in
	--- its place, one approval covers all, and `run` gets the whole. It runs as `touches` does.
	split: ((args: any) -> { any }?)?,
	--- Says what a call would touch, for guards and listeners, which get it as `event.tool.touches`.
	--- It runs read-only, before the gate. If it fails, so does the call. It limits nothing.
	touches: ((args: any) -> Touches?)?,
	--- For an approval of a call that `touches` one file: what it would change there, as from `diff.unified`.
	diff: ((args: any) -> string?)?,
	--- Lets calls that are not read-only run side by side too.
	parallel: boolean?,
	--- Keeps the schema from the model until `tools.offer` names it. The tool can be called all the same.
	deferred: boolean?,
	--- Passes null arguments as `json.null` where the schema allows them. Otherwise null is absent.
	keep_nulls: boolean?,
	--- Free data for guards.
	meta: { [string]: any }?,
	--- Returns text (or a table, sent as JSON), then optional data that is logged but not sent to the model.
	--- The REPL shows `data.summary` and `data.diff`; `data.error = true` marks a failure, as raising does.
	--- `data.running = true` says that what was asked about still runs, so asking again is no circle.
	run: (args: any, call: Call) -> ...any,
	--- Gives way to any other tool of that name.
	fallback: boolean?,
}

export type ToolInfo = {
	name: string,
	description: string,
	parameters: Schema,
	plugin: string,
	--- False also where it depends on the arguments.
	read_only: boolean,
	deferred: boolean,
	meta: { [string]: any },
}

--- Names or globs. A tool must match `allow`, if that is given, and must not match `deny`.
export type Mask = { allow: { string }?, deny: { string }? }

export type Tools = {
	register: (tool: Tool) -> Undo,
	--- Calls a tool through the gate and returns its text and data. Raises if it fails or is denied.
	--- Needs the `tools` right. Not allowed in `apply`, an undo or a guard.
	call: (name: string, args: { [string]: any }?) -> (string, any),
	--- Like `call`, but it never raises.
	try: (name: string, args: { [string]: any }?) -> ToolOutcome,
	--- Every call passes the gate before any runs. If one is refused, none runs, and that is raised. They then run in
	--- order, and the outcomes end with the first failure. What a tool asks while it runs is still asked then.
	batch: (calls: { { name: string, args: { [string]: any }? } }) -> { ToolOutcome },
	--- Like `batch`, but none runs: for work that you then do by other means. Each is logged, and has a `tools/result`.
	check: (calls: { { name: string, args: { [string]: any }? } }) -> (),
	--- `parameters = false` leaves the schemas out, which is much quicker.
	list: (options: { parameters: boolean? }?) -> { ToolInfo },
	--- Whether `list` would hold it.
	has: (name: string) -> boolean,
	--- On `agent.ctx` only: hides and denies other tools for that agent and its subagents. Needs `steer`.
	restrict: (mask: Mask) -> Undo,
	--- On `agent.ctx` only: shows deferred tools to that agent from its next step. Needs `steer`.
	offer: (names: { string }) -> Undo,
	--- Says that tools of these names or globs are on their way, until it is undone. A call to one waits for
	--- it, and so do `wrench tool list` and, outside the REPL, the model's next step: for 60 s at most.
	expect: (names: { string }) -> Undo,
}

-- ## prompt: The system prompt
-- Needs `steer`. Keep the text stable: in a long session, each change is told to the model in a message.

export type Section = {
	name: string,
	--- Low orders come first. The default is 0.
	order: number?,
	--- A function is called before each step; nil or "" leaves the section out.
	text: string | (agent: Agent) -> string?,
	--- Gives way to any other section of that name.
	fallback: boolean?,
}

export type Prompt = {
	section: (section: Section) -> Undo,
}

-- ## events: What the host tells, and what a listener may answer
-- A listener's payload is frozen. Name its type, as in `function(event: TurnEnd)`.
-- event                   needs    payload -> answer
-- plugin/status                    PluginInfo
-- bus/trace               observe  Trace, after each listener of another event
-- session/event           observe  SessionEvent, for each log record
-- session/start           observe  SessionStart; also for sessions already open when you start to listen
-- session/end             observe  SessionEnd
-- session/waiting         observe  SessionWaiting, when the user is asked something and when that is over
-- turn/start              observe  TurnStart, before the text is logged
-- turn/end                observe  TurnEnd
-- tools/before-run        observe  ToolEvent, after the gate and any approval. The tool waits for the listeners,
--                                  which may not call tools or ask. One that fails is reported, and the tool runs
-- tools/result            observe  ToolEvent, with `decision`, `result` and `ms`; denials too
-- session/before-compact  steer    BeforeCompact -> { cancel = "why" } or { summary = "text" }. The first wins
-- session/before-fork     steer    BeforeFork -> { cancel = "why" }
-- session/before-switch   steer    BeforeSwitch -> { cancel = "why" }
-- agent/input             steer    AgentInput -> { text?, images?, handled? }
-- agent/pre-step          steer    PreStep -> { stop = "why"?, context = {{ text, key?, join? }}? }
--                                  context is logged as a user message, unless its key is in visible history.
--                                  With join, it is sent as a part of a user message just before it
-- llm/request             steer    LlmRequest -> the keys to change
-- llm/error               steer    LlmError -> { retry = true }
-- tools/post-execute      steer    ToolEvent, with `text`, `data` and `error` -> { text?, data?, error? }
-- agent/turn-stopping     steer    TurnStopping -> a message that keeps the turn going
-- tools/pre-execute       guard    ToolEvent -> Decision or nil. The strictest wins; a guard that fails denies
-- approval/request        approve  Approval -> Decision or nil. The first wins; "ask" leaves it to the user
-- approval/prefix         approve  Approval -> a pattern such as "cargo test *", for the user to approve instead of
--                                  the one line. The first wins. At most 60 letters, digits, spaces and `*./:_-`
-- approval/answer         approve  Approval, with `answer`: "session" or "always", and `prefix` if they chose that

--- A line of a session's log. docs/sessions.md has the other keys of each `type`.
export type LogRecord = { seq: number, time: number, type: string, [string]: any }

export type Trace = { event: string, plugin: string, ms: number, answer: any, error: string? }
export type SessionEvent = { agent: Agent, record: LogRecord }
export type SessionStart = { agent: Agent, resumed: boolean }
export type SessionEnd = { agent: Agent }
--- `kind` is nil once the wait is over. `tool` names the call that asks, if one does.
export type SessionWaiting = { agent: Agent, kind: ("approval" | "question")?, tool: string? }
--- `seq` suits `agent.rewind`.
export type TurnStart = { agent: Agent, text: string, seq: number }
export type TurnEnd = { agent: Agent, outcome: Outcome }
export type BeforeCompact = { agent: Agent, reason: string }
export type BeforeFork = { agent: Agent, seq: number? }
--- `agent` is the session that is left.
export type BeforeSwitch = { agent: Agent?, to: Agent }
export type AgentInput = { agent: Agent, text: string, images: { Image }, source: string? }
export type PreStep = { agent: Agent, step: number }
export type LlmRequest = { agent: Agent, model: string, effort: string?, temperature: number?, max_tokens: number? }
--- `kind` is "overflow", "too_large", "transient" or "fatal".
export type LlmError = { agent: Agent, kind: string, message: string, status: number?, attempt: number }
export type TurnStopping = { agent: Agent, text: string }

export type Decision = {
	kind: "allow" | "ask" | "deny" | "cancel",
	reason: string?,
	--- With "ask": only a person may answer, each time.
	human: boolean?,
}

export type ToolEvent = {
	id: string,
	name: string,
	args: any,
	tool: { plugin: string, read_only: boolean, meta: { [string]: any }, touches: Touches? },
	--- "model", "user", or the id of the plugin that calls.
	caller: string,
	--- The id of the call that this one is made from.
	parent: string?,
	--- Set if the tool has split the call into several. All share one result, and the last has the call's own `id`.
	part: { index: number, count: number }?,
	agent: Agent,
	--- Where a call was refused, `by` is a row id, "user" or "host". `failed` lists the guards that raised or timed out.
	decision: { kind: "allow" | "deny" | "cancel", reason: string?, by: string?, failed: { string }?, asked: boolean }?,
	result: { text: string, error: boolean, data: any }?,
	ms: number?,
	text: string?,
	data: any,
	error: boolean?,
}

--- Plugins never hear of approvals for protected places or rights, nor of `human` ones.
export type Approval = {
	--- "tool": a guard asked. "command": it cannot be confined here, or the caller wants it unconfined.
	--- "connect": a confined command wants a host. One in `sandbox.hosts` is admitted unless you deny or ask.
	kind: "tool" | "command" | "write" | "net" | "connect",
	--- The tool's name, the command line, the absolute path, or the host.
	subject: string,
	--- The tool call that this is part of.
	tool: string?,
	args: any,
	touches: Touches?,
	plugin: string,
	reason: string?,
	agent: Agent?,
	answer: ("session" | "always")?,
	prefix: string?,
}

-- ## agents: The agent handle, subagents and modes
-- Reading history needs `observe`; changing anything needs `steer`.

export type PermissionMode = "read-only" | "workspace" | "full"

export type ToolCall = { id: string, name: string, args: any }

export type Message = {
	role: "user" | "assistant" | "tool",
	text: string,
	--- The number of its log record.
	seq: number?,
	images: { Image }?,
	--- User messages: the plugin that added it (nil for the person), and its context key.
	source: string?,
	key: string?,
	--- Assistant messages.
	reasoning: string?,
	calls: { ToolCall }?,
	--- Tool results: the call's id, the tool, and what `run` gave.
	id: string?,
	name: string?,
	error: boolean?,
	data: any,
}

--- Tokens. `input` includes `cached` and `cache_write`.
export type Usage = {
	input: number,
	cached: number,
	cache_write: number,
	output: number,
	requests: number,
	--- About how large the next request is, and the model's limit.
	context: number,
	context_window: number,
	--- What last made the provider bill history again, and the request that paid, counted from 1.
	cache_break: {
		cause: "prompt" | "tools" | "model" | "effort" | "history" | "reasoning" | "refusal" | "expired",
		request: number,
	}?,
	--- In the unit of the models' prices, where those are set.
	cost: number?,
}

export type Outcome = { status: "done" | "cancelled" | "stopped" | "failed", text: string, error: string? }

export type Agent = {
	--- The id of its session.
	id: string,
	parent: Agent?,
	--- The top agent of its session, which may be itself.
	root: Agent,
	cwd: string,
	mode: string?,
	permissions: PermissionMode,
	--- What `permissions` would be if its mode did not narrow them.
	granted: PermissionMode,
	--- "provider/name".
	model: string?,
	effort: string?,
	busy: boolean,
	ctx: Context,
	--- A table of this plugin's own for this agent. It starts empty, and goes when the agent closes or the plugin reloads.
	state: { [string]: any },
	--- Does not wait. "queue" (the default) gets a turn of its own; "steer" joins the running turn at its next
	--- step, or starts one; "context" waits for the next step, and starts nothing.
	send: (text: string, options: { deliver: ("queue" | "steer" | "context")?, images: { Image }? }?) -> (),
	--- Waits until the agent is idle, and returns how its last turn ended.
	wait: () -> Outcome?,
	cancel: () -> (),
	close: () -> (),
	--- nil leaves the mode. Leaving one that restricts asks the user, unless the plugin has `approve`.
	set_mode: (name: string?) -> (),
	set_model: (name: string) -> (),
	set_effort: (effort: string?) -> (),
	--- Widening needs `approve`.
	set_permissions: (mode: PermissionMode) -> (),
	--- Visible history from position `from` on; a negative one counts from the end.
	messages: (from: number?) -> { Message },
	usage: () -> Usage,
	--- What the next request would hold besides history.
	preamble: () -> { sections: { { name: string, text: string } }, tools: { ToolInfo } },
	--- Puts `messages` in place of positions `from` to `to`, and logs it. Never parts a call from its result.
	replace: (from: number, to: number, messages: { Message }) -> (),
	--- Makes history what it was before log record `seq`, and logs it. Not during a turn.
	rewind: (seq: number) -> (),
	--- Like `rewind`, but the rewinds since `seq` are taken back too, so what they took returns.
	unrewind: (seq: number) -> (),
}

--- Defines a mode: an agent that is in it has this `name` as its `mode`. It can only narrow permissions.
export type Preset = {
	name: string,
	description: string?,
	--- Names or globs of the only tools that it may use, or a Mask.
	tools: ({ string } | Mask)?,
	permissions: PermissionMode?,
	model: string?,
	--- Runs when an agent enters the mode. What it makes through `ctx` is that agent's, until it leaves.
	apply: ((ctx: Context, agent: Agent) -> ())?,
	--- Gives way to any other preset of that name.
	fallback: boolean?,
}

export type PresetInfo = {
	name: string,
	description: string,
	plugin: string,
	permissions: PermissionMode?,
	model: string?,
	tools: Mask?,
}

export type AgentOptions = {
	--- For `run` and `start`.
	prompt: string?,
	preset: string?,
	model: string?,
	tools: ({ string } | Mask)?,
	permissions: PermissionMode?,
	max_steps: number?,
	--- For `run` and `start`: a folder in the parent's workspace, which becomes the workspace of all that works for the
	--- subagent: for relative paths, commands, and what may be written unasked. Rights with {workspace} follow only to
	--- the workspace's counterpart in a worktree, and snapshots never do.
	cwd: string?,
	--- For `open`: the id of a session to go on with.
	resume: string?,
}

export type Agents = {
	preset: (preset: Preset) -> Undo,
	presets: () -> { PresetInfo },
	--- Runs one turn in a subagent of the calling agent. At most 3 deep, and 16 at once under one session.
	run: (options: AgentOptions) -> Outcome & { id: string, usage: Usage },
	--- Like `run`, but returns the subagent at once. It lives until it is closed, or this `ctx` or its parent ends.
	start: (options: AgentOptions?) -> Agent,
	--- Opens a session of its own, as for `ui.focus`. Not from a tool call.
	open: (options: AgentOptions?) -> Agent,
	--- The agent that the running code works for.
	current: () -> Agent?,
	list: () -> { Agent },
}

-- ## llm: Providers and one-off completions
-- Needs `steer`. A provider's `base_url` needs the `net` right, and its `key_env` the `env` right.

--- Per million tokens.
export type Price = {
	input: number,
	output: number,
	cached: number?,
	cache_write: number?,
	--- The price of a whole request whose input is `above` so many tokens.
	long: { above: number, input: number, output: number, cached: number?, cache_write: number? }?,
}

export type ModelSettings = {
	--- Tokens. The default window is 128,000.
	context_window: number?,
	max_tokens: number?,
	--- The most that the model can write. It caps `max_tokens`, and is sent where the protocol needs a limit.
	output_limit: number?,
	effort: string?,
	--- The levels that it has, of "off", "minimal", "low", "medium", "high", "xhigh" and "max". Another level is
	--- sent as the nearest of these. Empty for a model that does not reason.
	efforts: { string }?,
	price: Price?,
	--- False where the model refuses images.
	images: boolean?,
	--- Treat a leading <think> block of the answer as reasoning.
	think_tags: boolean?,
	--- How effort is sent: as "effort" (the default), "deepseek", "openrouter", "template" or "budget".
	thinking: string?,
	--- Chat completions: the name of the output limit. The default is "max_tokens".
	max_tokens_field: string?,
	--- Chat completions: send `reasoning_content` on every assistant message, even if empty.
	always_reasoning: boolean?,
	--- Chat completions: the `extra_content` for calls that another model made.
	foreign_call_content: { [string]: any }?,
	--- Messages and Responses: the model takes new tools in mid-conversation. Others reach them by `call_tool`.
	inline_tools: boolean?,
	--- Chat completions: the key of the body that names the session, for servers that route by it.
	session_field: string?,
	--- How long the provider keeps an unused prefix in its cache. After that, the prefix may be rewritten.
	--- With 0, the default for a `stream` function, each request has the current prompt and tools.
	cache_ttl: number?,
	--- Keywords to leave out of tool schemas.
	drop_keywords: { string }?,
	--- More keys for the request body.
	body: { [string]: any }?,
	--- The defaults are 5, and 300,000.
	retries: number?,
	idle_timeout: number?,
}

--- The settings that describe a model.
export type ModelFacts = { context_window: number?, output_limit: number?, price: Price?, images: boolean?, efforts: { string }? }

--- The facts as they are in force, whatever their source.
export type ModelInfo = {
	provider: string,
	name: string,
	base_url: string?,
	--- The provider's `server`. On loopback, else the `Server` header of its replies, or that of a provider on its port.
	server: string?,
	context_window: number,
	output_limit: number?,
	price: Price?,
	images: boolean?,
	efforts: { string }?,
	in_catalogue: boolean,
	--- Whether the provider's `settings` or `models` give the window, so that nothing else can.
	fixed_window: boolean,
}

export type Request = { model: string, system: string, messages: { Message }, tools: { any }, agent: Agent? }

export type Reply = {
	text: string?,
	reasoning: string?,
	calls: { { name: string, args: any, id: string? } }?,
	usage: { input: number?, output: number?, cached: number? }?,
}

export type Provider = {
	name: string,
	description: string?,
	protocol: ("chat" | "messages" | "responses")?,
	base_url: string?,
	--- The variable that holds the key; it may also stand in credentials.toml. The host reads it.
	key_env: string?,
	key_optional: boolean?,
	--- A shell line that prints the key. It counts only if the user wrote that same `key_command` in this row's config.
	key_command: string?,
	--- How long that key is kept, and how long the command may take. The defaults are 300,000 and 30,000.
	key_lifetime: number?,
	key_timeout: number?,
	headers: { [string]: string }?,
	--- Used when no model is set and this provider's key is there.
	default_model: string?,
	--- The section of the catalogue that describes its models: a provider's id in models.dev.
	catalogue: string?,
	--- The program that serves it, to be asked for each model's window: "ollama", "llama.cpp", "vllm" or "lmstudio".
	server: string?,
	--- What the user must still set, such as "AWS_REGION". Requests fail and say so, and `base_url` may be left out.
	needs: string?,
	--- Like `settings`, but weaker than the catalogue and `describe`.
	defaults: ModelSettings?,
	--- For all of its models; `models` overrides them by name or glob.
	settings: ModelSettings?,
	models: { [string]: ModelSettings }?,
	--- In place of a protocol: makes the reply, and may stream its text through `emit` meanwhile.
	stream: ((request: Request, emit: (text: string) -> ()) -> Reply)?,
	--- Gives way to any other provider of that name.
	fallback: boolean?,
}

export type ProviderInfo = {
	name: string,
	description: string?,
	plugin: string,
	base_url: string?,
	key_env: string?,
	--- Whether it has its key, or needs none.
	ready: boolean,
	needs: string?,
	catalogue: string?,
	server: string?,
	default_model: string?,
}

export type Login = {
	--- "unchecked" means that the server's answer says nothing about the key. Only "stored" stores it.
	status: "stored" | "cancelled" | "refused" | "unreachable" | "unchecked",
	--- What the server said against the check.
	detail: string?,
	--- Of credentials.toml.
	path: string,
	--- The provider's variable holds another key, which is used instead.
	shadowed: boolean,
}

export type Llm = {
	provider: (provider: Provider) -> Undo,
	providers: () -> { ProviderInfo },
	--- Has the host ask for the provider's key, check it and store it. The plugin never sees it. It needs a terminal, or a
	--- subcommand's stdin.
	login: (provider: string) -> Login,
	--- Asks the provider's server which models it has.
	models: (provider: string) -> { string },
	--- What is known of "provider/name". It sends no request.
	model: (id: string) -> ModelInfo,
	--- Gives facts about "provider/name". They beat the catalogue, but not the provider's `settings` and `models`.
	describe: (id: string, facts: ModelFacts) -> Undo,
	--- The names of the models in one section of the catalogue, sorted.
	catalogue: (section: string) -> { string },
	--- Stores rows in the catalogue, by "section/model", for this run and later ones. Other rows stay.
	update_catalogue: (rows: { [string]: ModelFacts }) -> (),
	--- Gets JSON from a provider's server, with its key as a bearer token. `path` is relative to its `base_url`, and a
	--- `body` is posted. Needs the rights that the provider did. `timeout` is 10,000 by default; an answer is 8 MB at most.
	query: (provider: string, request: { path: string, body: any, timeout: number? }) -> any,
	--- One request with no tools, by default to the calling agent's model. An overflow raises `limit:`.
	complete: (request: { model: string?, system: string?, messages: { Message }, max_tokens: number? }) -> string,
}

-- ## session: Session logs
-- Reading logs needs `observe`, and forking `steer`. A plugin's own records need no right.

export type SessionInfo = { id: string, cwd: string, title: string, modified: number, size: number }

export type Sessions = {
	--- Newest first. `all` includes other workspaces; `query` keeps the logs that hold that text.
	list: (options: { all: boolean?, query: string?, limit: number? }?) -> { SessionInfo },
	--- Every intact record.
	read: (id: string) -> { LogRecord },
	--- What was said, as messages, whether or not it is still visible to the model.
	transcript: (id: string) -> { Message },
	--- The same, as Markdown.
	export: (id: string) -> string,
	--- Copies the agent's log up to, and without, record `seq` (all of it by default). Returns the new id.
	--- Raises `cancelled:` if a listener of `session/before-fork` objects.
	fork: (agent: Agent, seq: number?) -> string,
	--- For a plugin that is about to compact: sends `session/before-compact`, and returns the first answer and whose it is.
	before_compact: (agent: Agent, reason: string) -> { cancel: string?, summary: string?, plugin: string }?,
	--- Logs a record under this plugin's id, and returns its seq. The model never sees it.
	append: (agent: Agent, kind: string, data: any) -> number,
	--- This plugin's records in that session, less those that `rewind` took back.
	records: (agent: Agent, kind: string?) -> { { seq: number, kind: string, data: any } },
}

-- ## commands: Slash commands, and subcommands of a profile

export type Command = {
	name: string,
	description: string,
	--- Such as "[NAME]".
	usage: string?,
	--- Gives way to any other command of that name.
	fallback: boolean?,
	--- It stands for a file of the user's, as a prompt template does, so the fallbacks that come with Wrench give way to it.
	from_user: boolean?,
	--- It runs at once while the agent works. Other commands wait for the turn's end.
	--- A list limits that to these first words, where "" stands for none.
	during_turn: (boolean | { string })?,
	--- False keeps its lines out of the REPL's history.
	history: boolean?,
	--- Gets the rest of the line. May return Markdown to show.
	run: (text: string, agent: Agent) -> string?,
	--- Returns the words that may end `text`, the rest of the line so far. Only those that fit what is typed are offered.
	complete: ((text: string, agent: Agent) -> { string })?,
}

export type Commands = {
	register: (command: Command) -> Undo,
	list: () -> { { name: string, description: string, usage: string?, plugin: string, fallback: boolean? } },
	--- The words that may end that much of a slash command, such as "/skin pa". Needs `input`.
	complete: (line: string) -> { string },
}

export type Subcommand = {
	name: string,
	description: string,
	--- Such as "[NAME] [--json]". With it, the host answers `--help`.
	usage: string?,
	--- Gives way to any other subcommand of that name.
	fallback: boolean?,
	--- Whether the words after the name fit its grammar. If not, the whole line is a prompt.
	accepts: ((args: { string }) -> boolean)?,
	--- Gets the words after the name, and returns the exit status (0 by default). Print with `ui.print`.
	run: (args: { string }, agent: Agent) -> number?,
}

export type AppInfo = {
	version: string,
	--- The level of the Lua API.
	api: number,
	pid: number,
	profile: string,
	platform: string,
	--- There is somebody to ask.
	interactive: boolean,
	--- They are at a terminal.
	terminal: boolean,
	--- `ui.pick` shows a picker, and not a plain question.
	pickers: boolean,
	--- It runs a plugin's test.
	test: boolean,
}

export type App = {
	--- `wrench NAME ARGS...`, in the profiles that mount this plugin.
	subcommand: (command: Subcommand) -> Undo,
	info: () -> AppInfo,
	--- Whether this machine can confine commands. The first call takes a few milliseconds.
	confined: () -> boolean,
	--- Tells the user, once, of a probable mistake in their set-up. `doctor` lists it too. At most 50 for a plugin.
	warn: (text: string) -> (),
	--- Ends Wrench in good order. Needs `steer`.
	exit: (status: number?) -> (),
}

-- ## ui: Notices, questions, panels, keys and the look of the shell
-- Control characters in any text are removed. Approvals are worded and drawn by the host alone.
-- What is made through `agent.ctx` shows in that session only. Functions that draw or list are read-only, and get 3 s.
-- A panel or overlay is drawn again whenever its plugin has run or the session has changed: just change your state.
-- No plugin sees a key, or draws, while an approval or a secret is being asked.

--- Text, or spans. A style is a role of the theme, or words such as "bold red", "dim", "#ff8800", "on-blue".
export type Styled = string | { { text: string, style: string? } }

--- A list of lines, or just one. Each is cut at the screen's edge.
export type Lines = { Styled } | Styled

export type Theme = {
	--- Roles: accent, muted, border, success, warning, error, heading, code, link, quote, reasoning, added, removed,
	--- added-line, removed-line, added-word, removed-word, keyword, string, comment, number, function, type.
	styles: { [string]: string }?,
	prompt: Styled?,
	spinner: { string }?,
	--- The mark before a tool call.
	bullet: string?,
	--- The words beside the spinner.
	working: string?,
	thinking: string?,
	--- For the web page: its CSS variables, named without the dashes.
	web: { light: { [string]: string }?, dark: { [string]: string }? }?,
}

export type CardInput = {
	name: string,
	args: any,
	--- nil while the call runs.
	result: { text: string, error: boolean, data: any }?,
	--- The argument that says most, on one line.
	subject: string,
	read_only: boolean,
	--- The columns that the title and each line of the body have.
	width: number,
}

--- In a completion, `value` or else `label` replaces the word, trigger and all; with `send`, Enter also sends the draft.
export type Item = { label: string, detail: string?, value: any, send: boolean? }

export type Pick = {
	title: string,
	--- At most 50,000. Typing filters them.
	items: { Item },
	--- Lets the user mark several.
	many: boolean?,
	--- The position to start at.
	selected: number?,
	--- With `many`, the positions that start out marked.
	marked: { number }?,
	preview: ((item: Item, width: number) -> Lines?)?,
}

export type Panel = {
	name: string,
	--- Of the editor. The default is "above".
	place: ("above" | "below")?,
	order: number?,
	--- At most 12 lines are shown. With none, so is no panel.
	draw: (agent: Agent, width: number) -> Lines?,
}

--- A key is a character ("a", "A", "?"), or f1 to f24, enter, escape, tab, space, backspace, delete, insert, up, down,
--- left, right, home, end, pageup or pagedown; after any of "ctrl+", "alt+" and "shift+", in that order.
export type KeySpec = {
	key: string,
	description: string,
	--- What the user rebinds it by. The default is `key`.
	name: string?,
	--- Returning false passes the key on, to an older handler or to the editor.
	run: (agent: Agent) -> boolean?,
}

--- `plugin` is nil for an action of the editor's.
export type KeyInfo = { name: string, keys: { string }, description: string, plugin: string? }

export type Overlay = {
	--- "editor" (the default) stands in for the editor, "below" leaves that in sight, and "screen" has the whole screen.
	place: ("editor" | "below" | "screen")?,
	draw: (agent: Agent, width: number, height: number) -> Lines?,
	--- Gets each key but ctrl+c, which closes it. Returning false passes the key on. A paste comes as "paste", with
	--- its text, unless the editor is in sight.
	key: (key: string, close: (result: any?) -> (), pasted: string?) -> boolean?,
}

export type Completer = {
	--- What the word starts with, such as "#".
	trigger: string,
	--- `query` is what follows the trigger. They are filtered by their labels, unless `sorted` is set.
	items: { Item } | (query: string, agent: Agent) -> { Item }?,
	sorted: boolean?,
	--- The trigger counts only at the start of the draft, and `query` is the rest of that line.
	line: boolean?,
}

--- `output` is the text that the program left in the scrollback.
export type HandedOver = { code: number?, signal: number?, output: string, confined: boolean }

export type Ui = {
	notify: (text: string, level: ("info" | "warning" | "error")?) -> (),
	--- Output, as of a command. It goes to stdout where there is no REPL.
	print: (text: Styled, format: ("text" | "markdown" | "diff")?) -> (),
	--- Returns the chosen or typed answer; nil if nobody is there, or the user declines.
	ask: (question: string, choices: { string }?) -> string?,
	--- Returns the chosen Item, or with `many` a list of them; nil as for `ask`, which it is where there is no picker.
	pick: (pick: Pick) -> any,
	panel: (panel: Panel) -> Undo,
	--- A bell or a desktop notice, unless the terminal says that it has the focus; the window's title; the clipboard.
	--- Each is false where there is no terminal.
	alert: (text: string) -> boolean,
	title: (text: string) -> boolean,
	copy: (text: string) -> boolean,
	--- The keys in force.
	keys: () -> { KeyInfo },
	--- This and the next eight need `input`. The newest handler of a key comes first.
	key: (key: KeySpec) -> Undo,
	--- Gives the action or key of that `name` these keys, in place of its own.
	bind: (name: string, keys: { string }) -> Undo,
	--- Takes the keys, and waits until it is closed. Returns what `close` was given; nil at once where there is no editor.
	overlay: (overlay: Overlay) -> any,
	complete: (completer: Completer) -> Undo,
	--- `replace` may return text to insert in place of a paste.
	on_paste: (replace: (text: string) -> string?) -> Undo,
	--- The editor's text, with chips for long pastes, and the number of bytes before its cursor. nil where there is no editor.
	draft: () -> (string?, number?),
	--- Puts text in the editor, in place of what is there, with the cursor at its end by default. False where there is
	--- none, and while the user is being asked something.
	set_draft: (text: string, cursor: number?) -> boolean,
	--- Does an action of the editor's, such as "undo" or "word-left". Only the user can send, stop or leave.
	act: (name: string) -> boolean,
	--- Gives the terminal to a program until it ends. It needs `exec`, and is confined, as for `exec.run`.
	--- Returns nil where there is no terminal.
	hand_over: (command: string | { string }, options: { cwd: string?, env: { [string]: string }? }?) -> HandedOver?,
	--- The newest theme wins, key by key.
	theme: (theme: Theme) -> Undo,
	--- A part of the status line.
	status: (part: { name: string, order: number?, text: (agent: Agent) -> Styled? }) -> Undo,
	--- Draws the calls of one tool, or of "*". What it leaves nil is drawn as usual. Needs `observe`.
	card: (tool: string, draw: (input: CardInput) -> { title: Styled?, body: Lines? }?) -> Undo,
	--- A page in the web interface. `render` returns HTML for its body, and is called again every few seconds.
	--- Scripts do not run there and nothing is fetched. Pass text through `html.escape`.
	page: (page: { name: string, title: string, render: () -> string }) -> Undo,
	--- Makes the REPL talk to this agent, and closes the one before. Needs `steer`.
	--- Raises `cancelled:` if a listener of `session/before-switch` objects.
	focus: (agent: Agent) -> (),
}

-- ## fs: Files
-- Relative paths start at the workspace. Rights are checked on the file that is really opened, after links.
-- Content is bytes. One read or write is at most 32 MB.

export type Stat = {
	kind: "file" | "dir" | "other",
	size: number,
	modified: number,
	--- Whether the path itself is a symbolic link; the rest describes its target.
	link: boolean,
}

export type WriteOptions = {
	--- "replace" (the default) is atomic, and keeps mode and links. "create" raises `exists:` if there is a file.
	mode: ("replace" | "create" | "append")?,
	--- Flush to the disk before returning.
	sync: boolean?,
	--- Raise `conflict:` unless the file now has this SHA-256.
	if_hash: string?,
}

export type SearchOptions = {
	--- A folder or file; the workspace by default.
	path: string?,
	--- Only files that match.
	glob: string?,
	--- The default is 1,000.
	limit: number?,
	ignore_case: boolean?,
	--- Also search what .gitignore names.
	ignored: boolean?,
	--- `glob` finds folders in place of files.
	folders: boolean?,
	--- `grep` adds so many lines (100 at most) around each match, marked as `context`. They count towards `limit`.
	context: number?,
	--- `grep` gives only the first match of each file.
	first_only: boolean?,
}

export type Match = { path: string, line: number, text: string, context: boolean? }
export type Skipped = { path: string, reason: string }

--- `kept` is false where the earlier content was too large (16 MB) to record, and so cannot be restored.
--- In `path`, a byte that is not UTF-8 is a NUL and two hex digits. The keys after `kept` come only with `all`.
export type Change = {
	path: string,
	kind: "added" | "removed" | "changed",
	kept: boolean,
	folder: boolean?,
	ignored: boolean?,
	--- What is there now existed, somewhere, before the first snapshot.
	old: boolean?,
	moved_from: string?,
	--- For the path ".git/HEAD": the commit that was checked out before.
	commit: string?,
}

export type SnapshotOptions = {
	--- Record nothing but the given paths, which are as `compare` gives them. It takes no walk.
	only: boolean?,
	--- Add the paths of this snapshot to those given.
	like: string?,
	--- Until this `ctx` ends, neither this snapshot nor a later one of the workspace is cleared away.
	hold: boolean?,
	--- Past so many bytes (2 GB), the plugin's oldest snapshots are cleared away.
	cap: number?,
}

export type Fs = {
	--- `offset` and `length` are bytes.
	read: (path: string, options: { offset: number?, length: number? }?) -> string,
	--- Makes missing folders.
	write: (path: string, content: string, options: WriteOptions?) -> (),
	--- nil if nothing is there.
	stat: (path: string) -> Stat?,
	--- Sorted by name.
	list: (path: string) -> { Stat & { name: string } },
	mkdir: (path: string) -> (),
	--- A file, a link or an empty folder.
	remove: (path: string) -> (),
	rename: (from: string, to: string) -> (),
	--- The absolute path with links followed. The file need not exist.
	resolve: (path: string) -> string,
	--- The SHA-256 of a file of any size.
	hash: (path: string) -> string,
	--- An exclusive lock between processes, on a file that it makes if need be. Waits up to `timeout` (10,000).
	--- It is held until it is undone or its `ctx` ends. Cancelled work never reaches its own undo, so take a
	--- short lock through `call.ctx` or a scope's `ctx`: through the plugin's, it would stay held until a reload.
	lock: (path: string, timeout: number?) -> Undo,
	--- Calls `changed` after a save to one of these files, or to a file directly in one of these folders.
	--- They need not exist yet. An agent's next step waits for it.
	watch: (paths: { string }, changed: () -> ()) -> Undo,
	--- A text that changes when a file at or below these paths does. It is nil where a change could go unseen:
	--- if there is a symbolic link, or a file that changed in the last 2 s.
	fingerprint: (paths: { string }) -> string?,
	--- Sorted files, relative to the workspace where they are in it, and whether there were more.
	--- A pattern with no slash matches at any depth. Skips .git, what .gitignore names, and secrets.
	glob: (pattern: string, options: SearchOptions?) -> ({ string }, boolean),
	--- Lines that match a regular expression, cut to 500 bytes around the match, and whether there were more.
	--- Skips binary files. The third result has the first 100 files that could not be searched to their end.
	grep: (pattern: string, options: SearchOptions?) -> ({ Match }, boolean, { Skipped }),
	--- The workspace's files and folders whose paths have the letters of each word in order, best first: 50, or `limit`.
	--- Paths are relative, and a folder's ends in "/". An empty query gives the top of the tree. It skips what `glob` does.
	--- The first call lists the tree, up to about 500,000 paths. Later ones answer from that list and renew it in the
	--- background, so a change may show only in the call after the next.
	find: (query: string, options: { limit: number? }?) -> { string },
	--- Whether `glob` would skip this file of the workspace.
	ignored: (path: string) -> boolean,
	--- Records the workspace's files under {data}, and returns an id that outlasts the process. It skips what
	--- `glob` does, except the paths in `also`, now or earlier. Only changed files are read. Raises
	--- `limit:` past 200,000 files or 1 GB.
	snapshot: (also: { string }?, options: SnapshotOptions?) -> string,
	--- How two snapshots differ. Raises `gone:` if one has been cleared away. `all` adds folders, ignored
	--- files, moves and HEAD.
	compare: (from: string, to: string, options: { all: boolean? }?) -> { Change },
	--- How one of those files differs, as unified hunks. nil if either side is not text, is over 4 MB, or was not kept.
	diff: (from: string, to: string, path: string) -> string?,
	--- Makes these files what they were in the snapshot: content, mode, link or absence.
	restore: (snapshot: string, paths: { string }) -> (),
	--- Like `restore`, with a snapshot for each path. A file that was moved between these paths is moved back.
	--- First it records what is there, whatever its size, and calls `rescued` with that snapshot.
	--- Returns the reason for each path that it could not put back.
	revert: (snapshots: { [string]: string }, rescued: ((snapshot: string) -> ())?) -> { [string]: string },
}

-- ## exec: Child processes
-- A command is a list (program and arguments), or a line for bash. It has no terminal and no provider keys.
-- A line needs `exec = { "bash" }`, and a program sees the workspace only if the plugin may `read` it.
-- It ends, with all that it started, when its `ctx` does. With `net = "session"` it has the proxy of `workspace` mode.

export type ExecOptions = {
	cwd: string?,
	env: { [string]: string }?,
	--- Sets `EDITOR`, `PAGER`, `TERM` and their like so that nothing waits for a person. Approvals list only `env`.
	unattended: boolean?,
	--- For `run`. With none, input is empty.
	stdin: string?,
	--- For `run`. The default is 120,000. It stands still while the user is asked something.
	timeout: number?,
	--- For `run`. Gets stdout and stderr as they come, in whole characters, up to five times a second. Of a flood it gets
	--- the last 64 KB each time. If `run` is cancelled, it still gets what was printed. An error in it is raised by `run`,
	--- once the command has ended.
	output: ((text: string) -> ())?,
	--- Send stderr to stdout, in order. `spawn` always does, whatever this says, unless it is `raw`.
	merge: boolean?,
	--- For `spawn`, to speak a protocol: `read` gives stdout byte for byte, and nothing is ever cut. The process
	--- waits while about 1 MB is unread, so keep reading while you `write`. Its stderr is apart, in `read_stderr`.
	raw: boolean?,
	--- For `spawn`: it runs on a pseudo-terminal of 40 rows by 120 columns, which answers queries such as for the cursor's
	--- position. `read` gives the output with its escapes. `write` types, and Enter is "\r". It asks the user each time if the
	--- process is outside the sandbox, short of `full`, and is denied if the process may write but the caller no longer may.
	terminal: boolean?,
	--- For `spawn`: a regular expression that each line of output is tried against, without its escapes. See `matched`.
	watch: string?,
	--- Bytes kept of each stream, half from its start and half from its end. The default is 1,000,000.
	max_bytes: number?,
	--- With `exec = "session"`: why it must run outside the sandbox. Asks the user, unless it would anyway.
	unconfined: string?,
}

export type Exit = {
	--- nil if a signal ended it.
	code: number?,
	signal: number?,
	stdout: string,
	stderr: string,
	timed_out: boolean,
	--- Bytes left out of the middle, where a line says so. `spill` is a file with the first 64 MB of stdout.
	omitted: number,
	spill: string?,
	--- Whether something that it started is still running.
	leftover: boolean,
	confined: boolean,
	--- What the sandbox undid afterwards, or warns of.
	note: string?,
	--- What the sandbox stopped, each with the reason: connections, ports, and the files and limits that the output complains of.
	blocked: { string },
}

export type TerminalScreen = {
	--- What it shows, with wrapped lines joined and no space at the end. `rows` has the same, row by row.
	text: string,
	rows: { string },
	--- The text that has scrolled off since the last call, cut to `max_bytes`. `text` goes on where it ends.
	scrolled: string,
	--- Counted from 1.
	cursor: { row: number, column: number },
	--- Whether a full-screen program has the alternate screen.
	alternate: boolean,
	--- Whether the program expects arrow keys as "\27OA", not "\27[A".
	application_cursor: boolean,
}

export type Process = {
	pid: number,
	confined: boolean,
	--- The output since the last read. Waits up to `timeout` (0) for some, then gives ""; nil after the end.
	read: (timeout: number?) -> string?,
	--- The same for the stderr of a `raw` process. It is cut to `max_bytes`, so it need never be read.
	read_stderr: (timeout: number?) -> string?,
	--- The first line that matched `watch` since the last call. Waits for one; nil after `timeout`, or the output's end.
	matched: (timeout: number?) -> string?,
	--- These two need `terminal`. A side is 2 to 500 long.
	screen: () -> TerminalScreen,
	resize: (rows: number, columns: number) -> (),
	--- As in `Exit`, since the last call.
	blocked: () -> { string },
	--- Waits until the process has room for it all.
	write: (data: string) -> (),
	close_input: () -> (),
	--- nil if it still runs after `timeout`.
	wait: (timeout: number?) -> { code: number?, signal: number? }?,
	kill: () -> (),
}

export type Exec = {
	run: (command: string | { string }, options: ExecOptions?) -> Exit,
	spawn: (command: string | { string }, options: ExecOptions?) -> Process,
}

-- ## http: Requests, and serving on loopback
-- Each redirect is checked against the `net` right. With `net = "session"` the user is asked for each host,
-- and private addresses are refused, short of `full` or `sandbox.private_hosts`.

export type HttpRequest = {
	url: string,
	method: string?,
	headers: { [string]: string }?,
	body: string?,
	--- The default is 30,000.
	timeout: number?,
	--- A longer body raises `limit:`. The default is 8,000,000.
	max_bytes: number?,
	--- How long the server may be silent. With it, `timeout` and `max_bytes` have no default, as a long stream needs.
	idle_timeout: number?,
}

--- Header names are lower case. A repeated header's values are joined by commas, and `set-cookie`'s by line breaks.
--- `url` is the address after redirects.
export type HttpResponse = { status: number, headers: { [string]: string }, body: string, url: string }

--- `path` starts with a slash, below the address that `serve` returned. A body is at most 16 MB.
export type Visit = { method: string, path: string, query: { [string]: string }, headers: { [string]: string }, body: string }

--- The defaults are 200, and HTML under a content security policy that allows only this server's own files.
export type Served = { status: number?, headers: { [string]: string }?, body: string? }

export type Http = {
	request: (request: HttpRequest) -> HttpResponse,
	--- Hands the body to `chunk` as it arrives.
	stream: (request: HttpRequest, chunk: (data: string) -> ()) -> HttpResponse,
	--- Serves on 127.0.0.1, by default on any free port. Returns an address with a secret token in its path;
	--- requests without that, or with another Host or Origin, never reach `answer`. Needs `listen`.
	serve: (answer: (visit: Visit) -> Served, port: number?) -> (string, Undo),
}

-- ## store: Saved state, and environment variables

--- JSON values that outlast the process: 4 MB for each plugin, shared by all workspaces.
export type Store = {
	get: (key: string) -> any,
	--- nil removes the key.
	set: (key: string, value: any) -> (),
	--- Saves and returns what `change` makes of the value, and loses no change by another process or call.
	--- `change` runs again if the value changed meanwhile, so it should do nothing else.
	update: (key: string, change: (value: any) -> any) -> any,
	keys: (prefix: string?) -> { string },
}

export type Env = {
	--- Needs the `env` right.
	get: (name: string) -> string?,
	--- Like `get`, for a key. It may also stand in credentials.toml, and from now on is masked and kept from commands.
	key: (name: string) -> string?,
}

-- ## index: Full-text search
-- An index is a cache under {data}, private to the plugin, and is made afresh if it is missing or damaged.
-- Text is normalised and case-folded; words are stemmed as English, and Chinese and Japanese give bigrams.

export type Document = { text: string, data: any }

--- `score` is BM25: higher is better.
export type Hit = Document & { source: string, score: number }

export type Index = {
	--- Brings the index `name` in line with `versions`, which maps each source (a path, say) to any text that
	--- changes when it does. `read` is called for each source that is new or changed; sources not named are dropped.
	sync: (name: string, versions: { [string]: string }, read: (source: string) -> { Document }, stamp: string?) -> (),
	--- The `stamp` of the `sync` that the index is still in line with. With `fs.fingerprint`, it spares a listing.
	stamp: (name: string) -> string?,
	--- The best documents with any token of the query (50 by default, 1,000 at most), and two counts.
	search: (name: string, query: string, limit: number?) -> ({ Hit }, { documents: number, matches: number }),
	--- The tokens that a text is indexed under, in order.
	tokens: (text: string) -> { string },
}

-- ## mcp: MCP servers
-- Servers are declared by `[mcp.NAME]` tables, a trusted `.mcp.json`, an editor, or `add`.

--- `read_only` and `meta` are as for a Tool. What the server says of its own tools decides neither.
export type ToolSettings = { read_only: boolean?, meta: { [string]: any }?, disabled: boolean? }

--- The keys of an `[mcp.NAME]` table: `command`, `args` and `env`, or `url` and `headers`.
export type ServerSpec = {
	command: string?,
	args: { string }?,
	env: { [string]: string }?,
	url: string?,
	headers: { [string]: string }?,
	--- For connecting, and for each request. The defaults are 30,000 and 120,000.
	start_timeout: number?,
	timeout: number?,
	--- By the server's own name for the tool, or a glob.
	tools: { [string]: ToolSettings }?,
}

export type Connection = {
	--- What the server said of itself: `protocolVersion`, `capabilities`, `serverInfo` and `instructions`.
	info: any,
	--- Sends a request such as "tools/list", and returns its result. The server hears of a cancellation.
	--- In read-only mode, "tools/call" is denied unless the tool's settings say `read_only`.
	request: (method: string, params: { [string]: any }?) -> any,
	--- Waits for the server's next notification. Raises `gone:`, with its last words, once it has ended.
	next: () -> { method: string, params: any },
	--- The last 4 KB of its stderr, and of lines on its stdout that were no messages.
	log: () -> string,
	close: () -> (),
}

export type Server = {
	name: string,
	--- The layer or the plugin that declared it.
	source: string,
	settings: (tool: string) -> ToolSettings,
	--- Starts or reaches it. A message is at most 16 MB.
	connect: () -> Connection,
}

export type Mcp = {
	--- Declares a server. A `url` needs the `net` right; a `command` needs `exec`, and is confined like one.
	add: (name: string, spec: ServerSpec) -> Undo,
	--- Runs `serve` as a task for each server, now and to come. Its `ctx` ends, and so do its connections,
	--- when that server's declaration changes or goes. For an editor's server it is one session's. Needs `mcp`.
	each: (serve: (ctx: Context, server: Server) -> ()) -> Undo,
}

-- ## plugins: Inspecting, attaching and detaching
-- Changes are not allowed in `apply`, an undo or a guard, nor to a plugin that is part of the running call.

export type PluginInfo = {
	id: string,
	name: string,
	description: string?,
	state: "active" | "pending" | "failed" | "disabled",
	--- The services that a pending plugin waits for.
	waiting: { string }?,
	--- With file and line.
	error: string?,
	--- Why the last save is not in use.
	reload_error: string?,
	--- Where its row came from: a bundle's name, "home", "project", "command line" or "session".
	layer: string,
	path: string,
	required: boolean,
	inject: { string },
	--- As declared, with paths expanded.
	permissions: Permissions,
	--- What it has made, such as "tool:read", "on:turn/end", "service:notes" or "task".
	effects: { string },
	--- Bytes, and milliseconds.
	memory: number,
	cpu: number,
}

export type Plugins = {
	list: () -> { PluginInfo },
	--- The `config` that each layer gave this plugin's own row, as written and in order.
	configs: () -> { { layer: string, config: any } },
	--- Host services have no `plugin`.
	services: () -> { { name: string, plugin: string? } },
	--- This file, and the shipped examples by name.
	reference: () -> { definitions: string, examples: { [string]: string } },
	--- These three last until Wrench ends, and need `approve`.
	enable: (id: string) -> PluginInfo,
	disable: (id: string) -> PluginInfo,
	reload: (id: string) -> PluginInfo,
	--- Mounts source for the calling agent's session, in place of an earlier one of that name. Checks it, runs
	--- `test` (a test file's source) in a scratch workspace, and asks the user about its rights, if it has any.
	--- On any failure it raises, and what was there stays. Needs `steer`, as do the next three.
	attach: (plugin: { name: string, source: string, test: string? }) -> PluginInfo,
	detach: (name: string) -> (),
	--- Saves an attached plugin, and its test, once the user agrees. Returns the path.
	keep: (name: string, scope: "project" | "home") -> string,
	attached: () -> { { name: string, source: string, test: string? } },
}

-- ## testing: Tests for plugins
-- `NAME.test.luau` beside a plugin returns a table from the names of tests to `function(t: Test)`.
-- Each test gets a new kernel with the shipped plugins and yours, a scratch workspace and a scripted model.
-- In a file's first three lines, `--!permissions MODE` sets the mode, and `--!profile NAME` a shipped profile.

export type Test = {
	--- The test's own context, with every right and service. After a provider reloads, use `ctx.inject`.
	ctx: Context,
	agent: Agent,
	--- Files in the scratch workspace, or at an absolute path under `t.ctx.paths`. No approval applies.
	write: (path: string, content: string) -> (),
	read: (path: string) -> string,
	--- Calls a tool through the gate, and returns its text (JSON, if `run` gave a table) and data. Raises if it fails.
	call: (name: string, args: { [string]: any }?) -> (string, any),
	--- Runs a slash command, such as "/help", and returns all that it showed.
	command: (line: string) -> string,
	--- The words that Tab would offer after that much of a slash command.
	complete: (line: string) -> { string },
	--- Runs a subcommand of the profile, and returns all that it showed, and its exit status.
	subcommand: (name: string, args: { string }?) -> (string, number),
	--- Adds replies for the model to give: text, a Reply, or a function of the Request that returns either.
	script: (replies: { any }) -> (),
	--- Changes the scripted model's settings, such as its window.
	model: (settings: ModelSettings) -> (),
	--- Types a message, as the user would, and does not wait.
	prompt: (text: string) -> (),
	--- Scripts the replies, runs one turn and waits for it.
	turn: (prompt: string, replies: { any }?) -> Outcome,
	--- What the model was sent, what the user was asked, and what they were shown.
	requests: { Request },
	approvals: { Approval & { title: string, detail: string } },
	shown: { string },
	--- What tools have said with `call.progress`.
	progress: { string },
	--- The REPL's screen, with its scrollback and without styles. It starts at 80 by 24. This or the first key opens it.
	--- From then on, a question for which no answer is queued waits for keys.
	screen: (columns: number?, rows: number?) -> string,
	--- Keys, as in `t.press("down", "enter")`; text, in which a line break is Enter; and a paste. Each returns once
	--- the commands and handlers that it started have ended, or wait for keys. They do not wait for a turn.
	press: (...string) -> (),
	type: (text: string) -> (),
	paste: (text: string) -> (),
	--- The calls of `ui.alert`, `ui.title` and `ui.copy` since the screen opened.
	cues: { { kind: "alert" | "title" | "copy", text: string } },
	--- Queues answers: to approvals "once", "session", "always", "prefix-session", "prefix-always" or "no"; to
	--- questions any text. The default is no.
	answer: (...string) -> (),
	--- Applies TOML as one more patch.
	patch: (toml: string) -> (),
	--- Mounts source as one of the user's own plugins, or changes it.
	mount: (name: string, source: string) -> PluginInfo,
	--- Sets an environment variable for plugins and commands.
	setenv: (name: string, value: string?) -> (),
	--- Closes the session and resumes it from its log, as `t.agent`.
	resume: () -> (),
	--- Compares tables deeply.
	equal: (actual: any, expected: any) -> (),
	contains: (text: string, part: string) -> (),
	lacks: (text: string, part: string) -> (),
	--- Expects `action` to raise a message that holds `part`. Returns the message.
	fails: (action: () -> ...any, part: string) -> string,
}

-- ## libraries: Pure helpers, from `require("@wrench/NAME")`
-- `require("./name")` loads a module in the plugin's own folder or bundle; for a .md or .txt file, its text.

export type JsonLibrary = {
	--- Keys are sorted, after those named in `order`. An empty table is an object.
	encode: (value: any, options: { indent: boolean?, order: { string }? }?) -> string,
	--- A null in an object is nil, unless `keep_nulls` is set; in an array it is `json.null`.
	decode: (text: string, options: { keep_nulls: boolean? }?) -> any,
	--- Marks a table as an array, even while it is empty.
	array: <T>(items: { T }?) -> { any },
	null: any,
}

export type TomlLibrary = {
	encode: (value: { [string]: any }) -> string,
	decode: (text: string) -> any,
}

--- YAML 1.2, so `no` is a string. A text is one document of at most 1 MB.
export type YamlLibrary = {
	encode: (value: any) -> string,
	decode: (text: string) -> any,
}

export type RandomLibrary = {
	--- From the system, and fit for secrets. At most 65,536.
	bytes: (count: number) -> string,
}

--- `start` and `stop` suit `string.sub`. A group that took no part is "".
export type RegexMatch = { text: string, start: number, stop: number, groups: { string } }

--- Rust's regex syntax, which runs in linear time.
export type RegexLibrary = {
	test: (pattern: string, text: string) -> boolean,
	find: (pattern: string, text: string) -> RegexMatch?,
	find_all: (pattern: string, text: string) -> { RegexMatch },
	--- `$1` in `with` is a group.
	replace: (pattern: string, text: string, with: string) -> string,
	escape: (text: string) -> string,
}

export type HashLibrary = {
	--- In hexadecimal.
	sha256: (data: string) -> string,
	keccak256: (data: string) -> string,
}

--- Decimal digits with an optional minus, "0x" and hexadecimal digits, or a whole number up to 2^53.
export type Integer = string | number

--- Exact arithmetic up to 8,192 bits. Results are decimal text.
export type BigintLibrary = {
	add: (a: Integer, b: Integer) -> string,
	sub: (a: Integer, b: Integer) -> string,
	mul: (a: Integer, b: Integer) -> string,
	--- The quotient, rounded towards zero, and the remainder.
	div: (a: Integer, b: Integer) -> (string, string),
	pow: (base: Integer, exponent: number) -> string,
	--- -1, 0 or 1.
	compare: (a: Integer, b: Integer) -> number,
	--- Lower-case digits with no prefix, in a radix from 2 to 36 (10 by default).
	format: (n: Integer, radix: number?) -> string,
}

export type EncodingLibrary = {
	base64: (data: string) -> string,
	from_base64: (text: string) -> string,
	hex: (data: string) -> string,
	from_hex: (text: string) -> string,
	--- Percent-encodes one part of a query.
	url: (text: string) -> string,
}

export type TimeLibrary = {
	--- Milliseconds since 1970.
	now: () -> number,
	--- With strftime's codes, in local time unless `utc`. With no format, RFC 3339 in UTC.
	format: (ms: number, format: string?, utc: boolean?) -> string,
	--- RFC 3339, or a local date with an optional time.
	parse: (text: string) -> number?,
}

--- These never look at the disk.
export type PathLibrary = {
	--- Also resolves `.` and `..`. An absolute part starts afresh.
	join: (...string) -> string,
	dirname: (path: string) -> string,
	basename: (path: string) -> string,
	extension: (path: string) -> string?,
	--- The part of `path` below `base`; nil if it is elsewhere.
	relative: (path: string, base: string) -> string?,
	--- `*` stays within a folder and `**` does not.
	matches: (glob: string, path: string) -> boolean,
}

export type TextLibrary = {
	--- A file's bytes as text: UTF-8, or UTF-16 if a BOM says so. Raises `invalid:`, with the line, for anything else.
	--- With `partial`, the bytes may end inside a character.
	decode: (bytes: string, options: { partial: boolean? }?) -> string,
	--- At most that many bytes from the start, or from the end, never cut inside a character.
	head: (text: string, bytes: number) -> string,
	tail: (text: string, bytes: number) -> string,
	--- `head`, and "…" if there was more.
	excerpt: (text: string, bytes: number) -> string,
	--- Without line endings, whether LF or CRLF, and without a BOM.
	lines: (text: string) -> { string },
	trim: (text: string) -> string,
	--- NFKC, then lower case: full-width and composed forms compare equal to plain ones.
	fold: (text: string) -> string,
	--- Lower case in every script.
	lower: (text: string) -> string,
	--- Terminal columns.
	width: (text: string) -> number,
	--- Valid UTF-8, without terminal escapes or control characters other than newline and tab.
	clean: (text: string) -> string,
	--- From 0 to 1.
	similarity: (a: string, b: string) -> number,
	--- The candidate that `word` is most likely a slip for.
	nearest: (word: string, candidates: { string }) -> string?,
}

export type DiffLibrary = {
	--- Hunks with three lines of context; "" if the texts are equal.
	unified: (old: string, new: string) -> string,
}

--- One row of spans, which is itself `Styled`.
export type StyledLine = { { text: string, style: string? } }

--- Each call takes at most 2 MB and 100,000 lines, and gives at most 300,000 spans. Code stays plain in a line of more
--- than 1,000 bytes, and after its first 128 KB. A `language` is a name, an extension or a file's path.
export type StyledLibrary = {
	--- With the roles keyword, string, comment, number, function and type. An unknown language stays plain.
	code: (text: string, language: string?) -> { StyledLine },
	--- A unified diff as rows such as `12 + x = 2`, whose first span is the number and sign. A file's header becomes a
	--- row with its path, and gives the language. The text has the roles added-line and removed-line, and changed words
	--- also have added-word and removed-word.
	diff: (diff: string, language: string?) -> { StyledLine },
	--- Blocks of code are not wrapped.
	markdown: (text: string, width: number) -> { StyledLine },
	--- Splits at newlines, and between words where it can. Like `clip`, it removes escapes and turns tabs into spaces.
	wrap: (styled: Styled, width: number) -> { StyledLine },
	--- The first line, ending in "…" if anything was left out.
	clip: (styled: Styled, width: number) -> StyledLine,
	plain: (styled: Styled) -> string,
}

export type HtmlLibrary = {
	--- Leaves out scripts and styles. At most 2 MB.
	to_markdown: (html: string) -> string,
	--- HTML in the Markdown stays text, images become links, and only http, https and mailto links are kept.
	from_markdown: (markdown: string) -> string,
	--- For text between tags, or in a quoted attribute.
	escape: (text: string) -> string,
}

export type ShellCommand = {
	--- Program and arguments, unquoted.
	words: { string },
	--- Whether a word is known only at run time, as with `$x`, `$(...)` or a glob.
	dynamic: boolean,
	--- Its `NAME=value` prefixes.
	assignments: { string },
}

export type ShellLibrary = {
	--- Every simple command in a bash line, however nested, and the targets of its output redirections.
	--- nil if it cannot be parsed. It does not look into the arguments of `sh -c`, `env`, `xargs` and the like.
	parse: (line: string) -> { commands: { ShellCommand }, writes: { string } }?,
	quote: (word: string) -> string,
}

export type Modules = {
	["@wrench/json"]: JsonLibrary,
	["@wrench/toml"]: TomlLibrary,
	["@wrench/yaml"]: YamlLibrary,
	["@wrench/random"]: RandomLibrary,
	["@wrench/regex"]: RegexLibrary,
	["@wrench/hash"]: HashLibrary,
	["@wrench/bigint"]: BigintLibrary,
	["@wrench/encoding"]: EncodingLibrary,
	["@wrench/time"]: TimeLibrary,
	["@wrench/path"]: PathLibrary,
	["@wrench/text"]: TextLibrary,
	["@wrench/diff"]: DiffLibrary,
	["@wrench/styled"]: StyledLibrary,
	["@wrench/html"]: HtmlLibrary,
	["@wrench/shell"]: ShellLibrary,
	[string]: any,
}

declare require: <Name>(name: Name | "") -> index<Modules, Name>
