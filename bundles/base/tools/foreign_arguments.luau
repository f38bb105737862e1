--!strict
-- Arguments of other agents' tools that take more than a new name. Each function is a tool's `prepare`.

local foreign_arguments = {}

--- Removes the argument, if it is of that type, and returns it.
local function take(args: any, name: string, kind: string): any
	local value = args[name]
	if type(value) ~= kind then
		return nil
	end
	args[name] = nil
	return value
end

function foreign_arguments.bash(args: any, max_seconds: number): (any, string?)
	take(args, "description", "string")
	if args.run_in_background == false then
		args.run_in_background = nil
	end
	local timeout = args.timeout
	if timeout == nil and type(args.timeout_ms) == "number" then
		args.timeout = take(args, "timeout_ms", "number") / 1000
	elseif type(timeout) == "number" and timeout > max_seconds and timeout % 1000 == 0 then
		args.timeout = timeout / 1000
		return args, `[\`timeout\` is in seconds; {timeout} was taken as {args.timeout} s]`
	end
	return args, nil
end

function foreign_arguments.grep(args: any): (any, string?)
	take(args, "-n", "boolean")
	take(args, "head_limit", "number")
	for _, name in { "-i", "ignoreCase", "ignore_case", "case_insensitive" } do
		if take(args, name, "boolean") and type(args.pattern) == "string" then
			args.pattern = `(?i){args.pattern}`
		end
	end
	for _, name in { "-A", "-B" } do
		local lines = take(args, name, "number")
		if lines then
			args.context = math.max(lines, tonumber(args.context) or 0)
		end
	end
	if args.files_only == nil and (args.output_mode == "content" or args.output_mode == "files_with_matches") then
		args.files_only = take(args, "output_mode", "string") == "files_with_matches"
	end
	return args, nil
end

return foreign_arguments
