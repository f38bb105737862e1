local call_syntax = require("./call_syntax")

local LEAK =
	"<tool_call><function=write><parameter=path>a</parameter><parameter=content>x</parameter></function></tool_call>"
local JSON = '{"name": "read", "arguments": {"path": "a"}}'

local CALLS = {
	'I will look.\n<tool_call>{"name": "misspelt"}</tool_call>',
	LEAK,
	`I will read it.\n<tool_call>\n{JSON}\n</tool_call>`,
	`I will read it. <tool_call>{JSON}</tool_call>`,
	`<tool_call>\n{JSON}\n</tool_call>\nThe file holds one line.`,
	'<tool_call>\n{"name": "write", "arguments": {"content": "cut sho',
	"<function=write>\n<parameter=content>\n```sh\nls\n</parameter>\n</function>",
	"<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
	'<function=read>{"path": "a"}</function>',
	'<function_calls>\n<invoke name="read">\n</invoke>\n</function_calls>',
	'<minimax:tool_call>\n<invoke name="read">\n</invoke>\n</minimax:tool_call>',
	'<｜DSML｜function_calls>\n<｜DSML｜invoke name="read">\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
	`[TOOL_CALLS] [{JSON}]`,
	'[TOOL_CALLS]read[ARGS]{"path": "a"}',
	`[TOOL_REQUEST]\n{JSON}\n[END_TOOL_REQUEST]`,
	'<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
	'<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path": "a"}',
	'<|tool_call_start|>[read(path="a")]<|tool_call_end|>',
	'<|tool_call>call:read{path:<|"|>a<|"|>}<tool_call|>',
	'<|python_tag|>{"name": "read", "parameters": {"path": "a"}}',
	'<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path": "a"}',
	JSON,
	`[{JSON}]`,
	`\`\`\`json\n{JSON}\n\`\`\``,
	`\`\`\`xml\n{LEAK}\n\`\`\``,
	'{"tool_calls": [{"type": "function", "function": {"name": "read", "arguments": "{}"}}]}',
	'[read(path="a")]',
	'```tool_code\nread(path="a")\n```',
}

local ANSWERS = {
	"",
	"42",
	"[null]",
	"Qwen wraps its calls in <tool_call> tags, and Mistral starts them with [TOOL_CALLS]",
	`The parser missed \`{LEAK}\``,
	`The server sent {LEAK} and the parser missed it.`,
	`The server sent {LEAK} and the parser missed it. See <https://example.com>`,
	`It looks like this:\n\`\`\`\n{LEAK}\n\`\`\``,
	`It looks like this:\n\n    {LEAK}`,
	`The log says:\n> {LEAK}`,
	`A call is:\n\`\`\`json\n{JSON}\n\`\`\``,
	'<tool_call>{"name": "get_weather"}</tool_call>\nis the form that Hermes uses.',
	'{"name": "Ada", "arguments": 2}',
	'{"name": "read", "description": "Reads.", "parameters": {}}',
	'Qwen writes calls as <tool_call>{"name":"x"}</tool_call>',
	"range(stop=3)",
	"<div>done</div>",
}

local function is_tool(name)
	return name == "read" or name == "write"
end

return {
	["the forms that chat templates leak are calls"] = function(t)
		for _, reply in CALLS do
			t.equal({ reply, call_syntax.is_call(reply, is_tool) }, { reply, true })
		end
	end,

	["a call that is quoted or discussed is an answer"] = function(t)
		for _, reply in ANSWERS do
			t.equal({ reply, call_syntax.is_call(reply, is_tool) }, { reply, false })
		end
	end,

	["the model is told, and the call is not run"] = function(t)
		t.equal(t.turn("go", { LEAK, "done" }), { status = "done", text = "done" })
		t.contains(t.requests[2].messages[3].text, "nothing was run")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["the third in a row stops the turn, and the next turn works"] = function(t)
		local outcome = t.turn("go", { JSON, LEAK, LEAK })
		t.equal({ outcome.status, #t.requests }, { "stopped", 3 })
		t.contains(outcome.error, "tool calls as text")
		t.equal(t.turn("again", { LEAK, "done" }).status, "done")
	end,

	["a real call in between starts the count afresh"] = function(t)
		local real = { calls = { { name = "glob", args = { pattern = "*" } } } }
		t.equal(t.turn("go", { LEAK, LEAK, real, LEAK, LEAK, "done" }).status, "done")
	end,
}
