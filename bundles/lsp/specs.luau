--!strict
-- Which servers there are: the presets, changed by the row's config, less those that are not installed.

local path = require("@wrench/path")

--- One table under `servers` in the config.
export type Settings = {
	command: { string }?,
	extensions: { string }?,
	project: { string }?,
	watch: { string }?,
	env: { [string]: string }?,
	options: any,
	settings: any,
	disabled: boolean?,
}

export type Spec = {
	name: string,
	--- The name of the program, for messages.
	program: string,
	command: { string },
	extensions: { string },
	project: { string }?,
	watch: { string },
	env: { [string]: string }?,
	options: any,
	settings: any,
}

--- The first of `commands` that is installed is used.
type Preset = { commands: { { string } }, defaults: Settings }

-- With a folder of its own, its `cargo check` never holds the lock that the agent's builds need.
local RUST_ANALYZER = { cargo = { targetDir = true } }

local PRESETS: { [string]: Preset } = {
	rust = {
		commands = { { "rust-analyzer" } },
		defaults = {
			extensions = { "rs" },
			project = { "Cargo.toml" },
			watch = { "Cargo.toml", "Cargo.lock" },
			options = RUST_ANALYZER,
			settings = { ["rust-analyzer"] = RUST_ANALYZER },
		},
	},
	python = {
		commands = { { "basedpyright-langserver", "--stdio" }, { "pyright-langserver", "--stdio" } },
		defaults = {
			extensions = { "py", "pyi" },
			watch = { "pyproject.toml", "pyrightconfig.json" },
			-- basedpyright's own default makes errors of matters of style. A project's config still wins.
			settings = { basedpyright = { analysis = { typeCheckingMode = "standard" } } },
		},
	},
	typescript = {
		commands = { { "typescript-language-server", "--stdio" } },
		defaults = {
			extensions = { "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs" },
			-- The syntax server answers while the project loads, from one file alone, which would make half a rename.
			options = { disableAutomaticTypingAcquisition = true, tsserver = { useSyntaxServer = "never" } },
		},
	},
	go = {
		commands = { { "gopls" } },
		defaults = { extensions = { "go" }, watch = { "go.mod", "go.sum", "go.work" } },
	},
	c = {
		commands = { { "clangd", "--log=error" } },
		defaults = { extensions = { "c", "h", "cc", "cpp", "cxx", "hh", "hpp" } },
	},
}

--- The protocol's names, where they differ from the extension.
local LANGUAGE_IDS: { [string]: string } = {
	rs = "rust",
	py = "python",
	pyi = "python",
	ts = "typescript",
	mts = "typescript",
	cts = "typescript",
	tsx = "typescriptreact",
	js = "javascript",
	mjs = "javascript",
	cjs = "javascript",
	jsx = "javascriptreact",
	h = "c",
	cc = "cpp",
	cxx = "cpp",
	hh = "cpp",
	hpp = "cpp",
	cs = "csharp",
	rb = "ruby",
	sh = "shellscript",
	md = "markdown",
}

local WORDS = { type = "array", items = { type = "string", minLength = 1 }, minItems = 1 }

local specs = {}

specs.SCHEMA = {
	type = "object",
	properties = {
		command = WORDS,
		extensions = WORDS,
		project = WORDS,
		watch = WORDS,
		env = { type = "object", additionalProperties = { type = "string" } },
		options = { type = "object" },
		settings = { type = "object" },
		disabled = { type = "boolean" },
	},
	additionalProperties = false,
}

local function is_file(ctx: Context, file: string): boolean
	local ok, stat = pcall(ctx.fs.stat, file)
	return ok and stat ~= nil and stat.kind == "file"
end

local function is_installed(ctx: Context, program: string): boolean
	if string.find(program, "/", 1, true) then
		return is_file(ctx, program)
	end
	for folder in string.gmatch(ctx.env.get("PATH") or "", "[^:]+") do
		if string.sub(folder, 1, 1) == "/" and is_file(ctx, `{folder}/{program}`) then
			return true
		end
	end
	return false
end

local function resolve(ctx: Context, name: string, given: Settings): Spec?
	local preset: Preset = PRESETS[name] or { commands = {}, defaults = {} }
	local commands = if given.command then { given.command } else preset.commands
	local extensions = given.extensions or preset.defaults.extensions
	if #commands == 0 or not extensions then
		ctx.app.warn(`the language server "{name}" is no preset, so it needs \`command\` and \`extensions\``)
		return nil
	end
	for _, command in commands do
		if is_installed(ctx, command[1]) then
			local bare: { string } = {}
			for index, extension in extensions do
				bare[index] = string.gsub(extension, "^%.", "")
			end
			return {
				name = name,
				program = path.basename(command[1]),
				command = command,
				extensions = bare,
				project = given.project or preset.defaults.project,
				watch = given.watch or preset.defaults.watch or {},
				env = given.env,
				options = given.options or preset.defaults.options,
				settings = given.settings or preset.defaults.settings,
			}
		end
	end
	if given.command then
		ctx.app.warn(
			`the language server "{name}" is off, as there is no {given.command[1]}; install it, or give its path`
		)
	end
	return nil
end

--- The installed server for each extension. One that the config names wins over a preset.
function specs.by_extension(ctx: Context, configured: { [string]: Settings }, use_presets: boolean): { [string]: Spec }
	local names: { string } = {}
	for name in configured do
		table.insert(names, name)
	end
	table.sort(names)
	for name in PRESETS do
		if use_presets and not configured[name] then
			table.insert(names, name)
		end
	end

	local found: { [string]: Spec } = {}
	for _, name in names do
		local given: Settings = configured[name] or {}
		local spec = if given.disabled then nil else resolve(ctx, name, given)
		if spec then
			for _, extension in spec.extensions do
				found[extension] = found[extension] or spec
			end
		end
	end
	return found
end

function specs.language_id(file: string): string
	local extension = path.extension(file) or ""
	return LANGUAGE_IDS[extension] or extension
end

--- Where the server for `folder` runs: in `cwd`, or if it needs a project file, in the outermost folder from `cwd`
--- down to `folder` that has one. nil if there is none, or `folder` is outside `cwd`.
function specs.root(ctx: Context, spec: Spec, cwd: string, folder: string): string?
	local below = if folder == cwd then "" else path.relative(folder, cwd)
	if not below then
		return nil
	elseif not spec.project then
		return cwd
	end
	local root = cwd
	for _, part in string.split(`./{below}`, "/") do
		root = path.join(root, part)
		for _, name in spec.project do
			if is_file(ctx, path.join(root, name)) then
				return root
			end
		end
	end
	return nil
end

return specs
