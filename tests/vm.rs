//! A plugin can hurt only itself, and its mistakes come with their cures.

use crate::support::*;

/// Runs each body as a tool in one turn, which must go on to its end. Returns the results.
fn results(row: &str, bodies: &[&str]) -> Vec<String> {
    let model = Model::new(
        (0..bodies.len())
            .map(|case| call("try", json!({ "case": case + 1 })))
            .chain([bash("echo alive"), say("ok")]),
    );
    let world = World::with(&model);
    let cases: String = bodies.iter().map(|body| format!("function() {body} end,\n")).collect();
    world.plugin(
        "try",
        tool_plugin(
            "try",
            "inject = { 'tools', 'fs' },",
            &format!("local cases = {{\n{cases}}}\nreturn cases[args.case]()"),
        ),
    );
    world.config(&format!("[[row]]\nid = 'try'\n{row}"));
    world.run(&["-p", "go"]).ok();
    let mut results = model.results();
    assert_eq!(results.pop().unwrap(), "alive");
    results
}

#[track_caller]
fn expect(row: &str, cases: &[(&str, &str)]) {
    for (result, (body, part)) in
        results(row, &cases.iter().map(|case| case.0).collect::<Vec<_>>()).iter().zip(cases)
    {
        assert!(result.contains(part), "{body}\nexpected {part:?} in: {result}");
    }
}

#[test]
fn runaway_loops_are_stopped() {
    expect(
        "cpu_ms = 100",
        &[
            ("while true do end", "try.luau:3: timeout: the plugin used 100 ms"),
            ("while true do pcall(function() while true do end end) end", "100 ms of CPU"),
            ("coroutine.wrap(function() while true do end end)()", "100 ms of CPU"),
            (
                "return string.find(string.rep('a', 300), string.rep('a*', 30) .. 'b')",
                "100 ms of CPU",
            ),
            (
                "error(setmetatable({}, { __tostring = function() while true do end end }))",
                "100 ms of CPU",
            ),
            ("table.move({}, 1, 2^31 - 2, 2)", "limit:"),
            (
                "require('@wrench/regex').find_all('.*[^A-Z]|[A-Z]', string.rep('A', 90000))",
                "100 ms of CPU",
            ),
            ("return 'still works'", "still works"),
        ],
    );
}

#[test]
fn long_searches_give_the_answers_of_short_ones() {
    let text = "local needle = string.rep('a', 2e6) .. 'b' local text = needle .. 'x' .. needle";
    expect(
        "",
        &[
            (&format!("{text} return {{ text:find(needle, 2, true) }}"), "[2000003,4000003]"),
            (&format!("{text} return {{ text:find(needle, -2000001) }}"), "[2000003,4000003]"),
            (&format!("{text} return tostring(text:find(needle .. 'c'))"), "nil"),
            (&format!("{text} return text:split(needle)"), r#"["","x",""]"#),
        ],
    );
}

#[test]
fn what_the_host_does_for_a_plugin_counts_against_its_memory() {
    let table = "'<table><tr><th>' .. string.rep('x', 5e5) .. string.rep('<tr><td>y', 1e4)";
    expect(
        "cpu_ms = 60000",
        &[
            (
                "require('@wrench/json').decode('[' .. string.rep('{},', 5e6) .. '1]')",
                "64 MB of memory",
            ),
            (&format!("require('@wrench/html').to_markdown({table})"), "too much memory or time"),
            (
                "require('@wrench/html').to_markdown(string.rep('<ul><li>x', 1000))",
                "nested at most 100 deep",
            ),
            ("return require('@wrench/html').to_markdown('<h1>Still</h1>')", "# Still"),
            (
                "local t = {} for i = 1, 2e4 do t['t' .. i] = { a = 1 } end \
                 require('@wrench/toml').encode({ [string.rep('k', 1e5)] = t })",
                "would hold more than 128 MB",
            ),
            (
                "local t = string.rep('a\\n', 1e6) for _ = 1, 95 do t = { a = t } end \
                 require('@wrench/yaml').encode(t)",
                "would hold more than 128 MB",
            ),
            (
                "local total = 0 for i = 1, 8 do \
                 total += ctx.eval('local s = string.rep(\"x\", 1.2e7) return function() return #s end')() \
                 end return total",
                "96000000",
            ),
            (
                "local kept = {} for i = 1, 30 do \
                 kept[i] = ctx.eval('local s = string.rep(\"x\", 2e7) return function() return #s end') end",
                "64 MB of memory",
            ),
        ],
    );
}

#[test]
fn runaway_memory_and_growth_are_stopped() {
    expect(
        "memory_mb = 16\ncpu_ms = 60000",
        &[
            ("return string.rep('x', 1e8)", "16 MB of memory"),
            (
                "local t = {} for i = 1, 1e9 do t[i] = string.rep('x', 1e5) .. i end",
                "16 MB of memory",
            ),
            ("local function f() return 1 + f() end return f()", "stack overflow"),
            ("local t = {} for _ = 1, 40 do t = { t, t } end return t", "limit:"),
            ("local t = {} for _ = 1, 1000 do t = { t } end return t", "nested"),
            ("local function f() return ctx.timeout(1e6, f) end return f()", "nested 48 deep"),
            ("while true do call.ctx.after(1e9, print) end", "10000 registrations"),
            (
                "local t, f = table.create(5e5, false), print for i = 1, 5e5 do t[i] = ctx.on('a/b', f) t[i]() end",
                "16 MB of memory",
            ),
            ("return #string.rep('x', 4e6)", "4000000"),
        ],
    );
}

#[test]
fn nothing_leads_out_of_the_vm() {
    expect(
        "",
        &[
            (
                "return tostring(loadstring or getfenv or setfenv or io or os.execute or package)",
                "nil",
            ),
            ("return require('../../config')", "outside the plugin's own folder"),
            ("return require('/etc/passwd')", "require(\"./"),
            ("return require('@wrench/jsno')", "did you mean `json`"),
            ("return ctx.eval('\\6\\3\\0\\0')", "binary chunk"),
            ("return ctx.eval('return tostring(ctx)')", "nil"),
            ("ctx.emit('tools/result', {})", "the host's to send"),
            ("ctx.provide('fs', {})", "belongs to the host"),
            ("coroutine.yield()", "outside a coroutine"),
        ],
    );
}

#[test]
fn values_keep_their_shape_or_are_refused() {
    expect(
        "",
        &[
            (
                "local json = require('@wrench/json') return { a = {}, b = json.array(), c = { 1, \
                    json.null, 2.5 }, d = 2^53 }",
                r#"{"a":{},"b":[],"c":[1,null,2.5],"d":9007199254740992}"#,
            ),
            (
                "local json = require('@wrench/json') return json.encode(json.decode('{\"a\":[],\"b\":null}'))",
                r#"{"a":[]}"#,
            ),
            ("return { 1, 2, x = 3 }", "both list items and keys"),
            ("return { 1, nil, 3 }", "no item 2"),
            ("local t = {} t.t = t return t", "contains itself"),
            ("return { n = 0/0 }", "not a number that JSON"),
            ("return ('你好'):sub(1, 4)", "你\u{fffd}"),
            (
                "local text = require('@wrench/text') return text.head('你好', 4) .. text.tail('你好', 5)",
                "你好",
            ),
        ],
    );
}

#[test]
fn waiting_works_in_coroutines_and_is_explained_where_it_cannot() {
    expect(
        "",
        &[
            (
                "local next = coroutine.wrap(function() for i = 1, 2 do ctx.sleep(1); coroutine.yield(i) \
                    end end) return next() .. next()",
                "12",
            ),
            ("table.sort({ 1, 2 }, function() ctx.sleep(1) end)", "sort comparator"),
            ("return ('x'):gsub('x', function() ctx.sleep(1) end)", "gsub callback"),
            (
                "local _, problem = pcall(ctx.fs.read, ctx.paths.data .. '/absent') return 'got ' .. problem",
                "got not_found: ",
            ),
        ],
    );
}

#[test]
fn slips_come_with_the_corrected_line() {
    expect(
        "",
        &[
            ("ctx.fs:read('x')", "ctx.fs.read(...)"),
            ("ctx.exec.run('ls')", r#"inject = { "fs", "tools", "exec" }"#),
            ("ctx.fs.raed('x')", "did you mean `read`"),
            ("ctx.fs.read()", "fs.read: argument 1: expected a string, got nil"),
            ("ctx.on('tool/result', print)", "did you mean `tools/result`"),
            (
                "ctx.tools.register({ name = 'x', description = '', run = print, readonly = true })",
                "did you mean `read_only`",
            ),
            (
                "ctx.tools.register({ name = 'a.b', description = '', run = print })",
                "a tool's name",
            ),
            (
                "ctx.tools.register({ name = 'x', description = '', run = print, \
                    parameters = { properties = { a = { type = 'text' } } } })",
                "not a valid JSON Schema",
            ),
            ("io.open('x')", "ctx.fs.read"),
            ("os.getenv('HOME')", "ctx.env.get"),
            ("os.execute('ls')", "ctx.exec.run"),
            ("load('return 1')", "ctx.eval"),
            ("math.type(1)", "x % 1 == 0"),
            ("return ('%s'):format(true)", "%*"),
            ("string.trim = print", "read-only"),
            ("return string.rep('a', 3, ',')", "a,a,a"),
            ("ctx.eval('goto done')", "no goto"),
            ("ctx.eval('return 1 << 2')", "bit32"),
            ("ctx.eval('local x <const> = 1')", "plain `local`"),
        ],
    );
}

#[test]
fn a_broken_plugin_never_stops_a_start() {
    let world = World::new();
    let sources: [&[u8]; 5] = [
        b"return {",
        b"",
        b"\xff\xfe\0",
        b"while true do end",
        b"return { apply = function() require('./absent') end }",
    ];
    sources
        .iter()
        .enumerate()
        .for_each(|(index, source)| drop(world.plugin(&format!("bad{index}"), source)));
    world.write(world.home.join("plugins/pack/bundle.toml"), "[bundle");
    world
        .config("[[row]]\nid = 'bad3'\ncpu_ms = 50\n[[row]]\nid = 'ghost'\nplugin = 'absent.luau'");
    let rows = world.run(&["plugin", "list", "--json"]).json();
    assert_eq!(rows.as_array().unwrap().iter().filter(|row| row["state"] == "failed").count(), 7);
    world.bash("true", &[]).ok();
}

#[test]
fn a_service_keeps_its_own_rights_and_its_handles_die_with_it() {
    let world = World::new();
    world.write("a", "text");
    world.plugin(
        "keeper",
        "return { inject = { 'fs' }, permissions = { read = { '{workspace}' } }, \
        apply = function(ctx)
        ctx.provide('keeper', function(consumer) return { who = function() return consumer.id end, \
        read = function(path) return ctx.fs.read(path) end } end) end }",
    );
    world.plugin(
        "user",
        "return { inject = { 'tools' }, apply = function(ctx)
        local first
        ctx.inject({ 'keeper' }, function(child) first = first or child.keeper end)
        ctx.tools.register({ name = 'use', description = '', run = function() return first.who() \
        .. ' ' .. first.read('a') end }) end }",
    );
    let mut shell = world.shell(&[]);
    has(shell.say("/tool use"), "user text");
    world.plugin("keeper", "return { apply = function() end }");
    has(shell.say("/tool use"), "gone: ");
}

#[test]
fn an_error_that_is_passed_on_keeps_its_first_place_alone() {
    let world = World::new();
    let body = "local _, problem = pcall(ctx.tools.call, 'inner')\nerror(problem, 0)";
    world.plugin(
        "outer",
        tool_plugin("outer", "inject = { 'tools' }, permissions = { tools = { 'inner' } },", body),
    );
    world.plugin(
        "inner",
        tool_plugin("inner", "inject = { 'tools' },", "error('limit: too much', 0)"),
    );
    assert_eq!(world.tool("outer", json!({}), &[]).err.trim(), "limit: inner.luau:2: too much");
}

#[test]
fn a_glob_that_is_too_complex_is_refused() {
    let pattern = format!("{}{}", "{a,b".repeat(90), "}".repeat(90));
    World::new().tool("glob", json!({ "pattern": pattern }), &[]).fails(1, "invalid");
}
