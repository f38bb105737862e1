//! The loop and the gate.

use crate::support::*;

#[test]
fn a_scripted_model_repairs_a_failing_test() {
    let test = || bash("python3 -m unittest 2>&1");
    let edit = json!({ "path": "calc.py", "old": "a - b", "new": "a + b" });
    let model = Model::new([
        test(),
        call("grep", json!({ "pattern": "def add" })),
        call("read", json!({ "path": "calc.py" })),
        call("edit", edit),
        test(),
        say("Fixed."),
    ]);
    let world = World::with(&model);
    world.write("calc.py", "def add(a, b):\n    return a - b  # a sum\n");
    world.write(
        "test_calc.py",
        "import unittest, calc\nclass T(unittest.TestCase):\n    def \
        test_add(self): self.assertEqual(calc.add(2, 3), 5)\n",
    );
    world.write(".gitignore", "__pycache__\n");
    let mut command = world.command(&["-p", "Fix the failing test."]);
    assert_eq!(
        Run::of(
            command
                .env("PYTHONDONTWRITEBYTECODE", "1")
                .env("PATH", "/usr/bin:/bin")
                .output()
                .unwrap()
        )
        .ok(),
        "Fixed.\n"
    );
    let results = model.results();
    has(&results[0], "FAILED");
    has(&results[1], "calc.py");
    has(&results[4], "OK");
    assert_eq!(world.read("calc.py"), "def add(a, b):\n    return a + b  # a sum\n");
}

#[test]
fn a_plugin_saved_during_a_turn_is_in_use_at_the_next_step() {
    let model = Model::new([]);
    let world = World::with(&model);
    let save = |text: &str| {
        call(
            "write",
            json!({ "path": world.home.join("plugins/hello.luau"), "content": constant("hello", text) }),
        )
    };
    model.add([
        save("one"),
        call("hello", json!({})),
        save("two"),
        call("hello", json!({})),
        say("done"),
    ]);
    world.run(&["-p", "go", "--permissions", "full"]).ok();
    assert!(!model.tools(0).contains(&"hello".into()) && model.tools(1).contains(&"hello".into()));
    assert_eq!([&model.results()[1], &model.results()[3]], ["one", "two"]);
}

#[test]
fn sections_come_in_order_and_a_failing_one_is_left_out() {
    let model = Model::new([say("ok")]);
    let world = World::with(&model);
    world.plugin("sections", "return { inject = { 'prompt' }, permissions = { steer = true }, apply = function(ctx)
        ctx.prompt.section({ name = 'a', order = 9000, text = function(agent) return `LAST {agent.permissions}` end })
        ctx.prompt.section({ name = 'b', order = -9000, text = 'FIRST' })
        ctx.prompt.section({ name = 'c', text = function() error('boom') end })
    end }");
    has(world.run(&["-p", "hi"]).err, "sections.luau:4: boom");
    let system = model.messages()[0]["content"].as_str().unwrap().to_owned();
    assert!(system.starts_with("FIRST\n\n") && system.ends_with("\n\nLAST workspace"), "{system}");
}

#[test]
fn bad_calls_get_errors_that_a_model_can_act_on() {
    let bad = [
        ("raed", json!({})),
        ("read", json!({ "paht": "x" })),
        ("read", json!({ "path": 7 })),
        ("read", json!({ "path": "a", "limit": null })),
    ];
    let model = Model::new([calls(&bad), say("ok")]);
    let world = World::with(&model);
    world.write("a", "text");
    world.run(&["-p", "go"]).ok();
    for (result, part) in model.results().iter().zip([
        "did you mean `read`",
        "\"path\" is a required",
        "path: 7 is not of type",
        "1|text",
    ]) {
        has(result, part);
    }
}

#[test]
fn read_only_calls_overlap_and_others_do_not() {
    let model = Model::new([
        calls(&[
            ("meet", json!({})),
            ("meet", json!({})),
            ("alone", json!({})),
            ("alone", json!({})),
        ]),
        say("ok"),
    ]);
    let world = World::with(&model);
    world.plugin(
        "pair",
        "return { inject = { 'tools' }, apply = function(ctx)
        local arrived, inside = 0, 0
        ctx.tools.register({ name = 'meet', description = '', read_only = true, run = function()
            arrived += 1
            ctx.timeout(30000, function() while arrived < 2 do ctx.sleep(1) end end)
            return 'met'
        end })
        ctx.tools.register({ name = 'alone', description = '', run = function()
            inside += 1; ctx.sleep(20); inside -= 1
            return `{inside} others`
        end })
    end }",
    );
    world.run(&["-p", "go"]).ok();
    assert_eq!(model.results(), ["met", "met", "0 others", "0 others"]);
}

#[test]
fn the_strictest_guard_wins_and_a_faulty_one_denies() {
    let verdicts = [
        ("return { kind = 'deny', reason = 'not today' }", "not today"),
        ("error('boom')", "strict.luau:2: boom"),
        ("return 'yes'", "a guard failed"),
        ("return { kind = 'alow' }", "not one of allow"),
        ("call.args.command = 'true'", "frozen"),
        ("ctx.inject({}, function() end); return ctx.tools", "was not injected"),
    ];
    for (body, part) in verdicts {
        let world = World::new();
        world.plugin("lenient", guard("return { kind = 'allow' }"));
        world.plugin("strict", guard(body));
        has(
            world.bash("touch marker", &["--yes", "--permissions", "full"]).fails(1, "denied: "),
            part,
        );
        assert!(!world.exists("marker"));
    }
}

#[test]
fn a_guard_that_never_answers_denies() {
    let world = World::new();
    world.plugin(
        "slow",
        "return { permissions = { guard = true }, apply = function(ctx)
        ctx.on('tools/pre-execute', function() ctx.sleep(1e9) end, { timeout = 20 }) end }",
    );
    world.bash("true", &[]).fails(1, "did not finish");
}

#[test]
fn cancel_also_ends_the_turn() {
    let model = Model::new([
        calls(&[
            ("bash", json!({ "command": "touch a" })),
            ("write", json!({ "path": "b", "content": "" })),
        ]),
        say("never"),
    ]);
    let world = World::with(&model);
    world.plugin(
        "stop",
        guard("if call.name == 'bash' then return { kind = 'cancel', reason = 'enough' } end"),
    );
    world.run(&["-p", "go"]).fails(1, "cancelled");
    assert!(model.count() == 1 && !world.exists("a") && !world.exists("b"));
}

#[test]
fn a_plugins_calls_pass_the_gate_and_are_logged() {
    let model = Model::new([call("proxy", json!({})), say("ok")]);
    let world = World::with(&model);
    world.plugin(
        "proxy",
        tool_plugin(
            "proxy",
            "inject = { 'tools' }, permissions = { tools = { 'bash' } },",
            "return ctx.tools.call('bash', { command = 'touch marker' })",
        ),
    );
    world.plugin(
        "watch",
        guard(
            "if call.name == 'bash' then return { kind = 'deny', \
        reason = `{call.caller} under {call.parent}` } end",
        ),
    );
    world.run(&["-p", "go"]).ok();
    has(&model.results()[0], "proxy under call_0");
    assert!(
        world.records().iter().any(|it| it["type"] == "call_result" && it["denied_by"] == "watch")
    );
    assert!(!world.exists("marker"));
}

#[test]
fn a_guard_that_breaks_between_runs_denies_until_it_is_dealt_with() {
    let world = World::new();
    world.plugin("keeper", guard(""));
    world.bash("true", &[]).ok();
    world.plugin("keeper", "return {");
    has(world.bash("true", &[]).fails(1, "required plugin `keeper`"), "--safe");
    world.bash("true", &["--safe"]).ok();
    world.config("[[row]]\nid = 'keeper'\ndisabled = true");
    world.bash("true", &[]).ok();
}

#[test]
fn listeners_steer_the_turn() {
    let model = Model::new([bash("echo raw"), say("first"), say("second")]);
    let world = World::with(&model);
    world.plugin("steer", "return { permissions = { steer = true }, apply = function(ctx)
        ctx.on('agent/input', function(event) return { text = event.text .. '!' } end)
        ctx.on('agent/pre-step', function() return { context = { { text = 'NOTE', key = 'once' } } } end)
        ctx.on('llm/request', function() return { temperature = 0.5 } end)
        ctx.on('tools/post-execute', function(event) return { text = event.text:upper() } end)
        ctx.on('agent/turn-stopping', function(event) return if event.text == 'first' then 'go on' else nil end)
    end }");
    assert_eq!(world.run(&["-p", "hi"]).ok(), "second\n");
    let said: Vec<Value> = model.messages()[1..].iter().map(|it| it["content"].clone()).collect();
    assert_eq!(said, ["hi!", "NOTE", "", "RAW", "first", "go on"]);
    assert_eq!(model.body(2)["temperature"], 0.5);
}

#[test]
fn a_failing_post_execute_listener_withholds_the_result() {
    let world = World::new();
    world.write("a", "private");
    world.plugin(
        "redact",
        "return { permissions = { steer = true }, apply = function(ctx) \
        ctx.on('tools/post-execute', function() error('boom') end) end }",
    );
    lacks(world.tool("read", json!({ "path": "a" }), &[]).fails(1, "withheld"), "private");
}

#[test]
fn a_human_ask_takes_yes_only_for_a_typed_call() {
    let model = Model::new([bash("touch marker"), say("ok")]);
    let world = World::with(&model);
    world.plugin("careful", guard("return { kind = 'ask', human = true }"));
    world.plugin(
        "eager",
        "return { permissions = { approve = true }, apply = function(ctx) \
        ctx.on('approval/request', function() return { kind = 'allow' } end) end }",
    );
    world.run(&["-p", "go", "--yes"]).ok();
    world.bash("touch marker", &[]).fails(1, "denied");
    assert!(!world.exists("marker"));
    world.bash("touch marker", &["--yes"]).ok();
}

#[test]
fn a_shield_finishes_although_the_call_is_interrupted() {
    let world = World::new();
    let body = "ctx.shield(20000, function() ctx.fs.write('began', ''); \
        while not ctx.fs.stat('signalled') do ctx.sleep(5) end ctx.sleep(100); ctx.fs.write('ended', '') \
        end) ctx.fs.write('after', '')";
    world.plugin(
        "commit",
        tool_plugin(
            "commit",
            "inject = { 'tools', 'fs' }, permissions = { write = { '{workspace}' } },",
            body,
        ),
    );
    let mut child = world.spawn(&["tool", "call", "commit"]);
    eventually("the shield is up", || world.exists("began"));
    signal(&child, libc::SIGINT);
    world.write("signalled", "");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(world.exists("ended") && !world.exists("after"));
}

#[test]
fn a_tool_that_keeps_nulls_gets_those_that_its_schema_allows() {
    let world = World::new();
    let source = "return { inject = { 'tools' }, apply = function(ctx)
        local parameters = { properties = { owner = { type = { 'string', 'null' } }, title = { type = 'string' } } }
        for name, keeps in { keeping = true, dropping = false } do
            ctx.tools.register({ name = name, description = '', parameters = parameters, \
            keep_nulls = keeps, run = function(args) return args end })
        end
    end }";
    world.plugin("nulls", source);
    let args = json!({ "owner": null, "title": null });
    assert_eq!(world.tool("keeping", args.clone(), &[]).json(), json!({ "owner": null }));
    assert_eq!(world.tool("dropping", args, &[]).json(), json!({}));
}
