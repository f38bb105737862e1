//! The agent forges tools, and a person gets from an idea to a tested plugin.

use crate::support::*;

fn attach(name: &str, source: String) -> Reply {
    call("plugin_attach", json!({ "name": name, "source": source }))
}

#[test]
fn a_tool_is_forged_used_and_dropped_in_one_turn() {
    let used = || call("hello", json!({}));
    let broken = "return { apply = function() error('no') end }".to_owned();
    let model = Model::new([
        attach("hello", constant("hello", "hi")),
        used(),
        attach("hello", broken),
        used(),
        call("plugin_detach", json!({ "name": "hello" })),
        say("ok"),
    ]);
    World::with(&model).run(&["-p", "go"]).ok();
    let results = model.results();
    assert_eq!([&results[1], &results[3]], ["hi", "hi"]);
    has(&results[2], "hello.luau:1");
    assert_eq!(
        (&model.body(5)["tools"], &model.body(5)["messages"][0]),
        (&model.body(0)["tools"], &model.body(0)["messages"][0])
    );
}

#[test]
fn yes_gives_a_forged_plugin_no_more_than_the_permission_mode() {
    let wanting =
        |rights: &str| format!("return {{ permissions = {{ {rights} }}, apply = function() end }}");
    let world = World::new();
    let attach = |rights: &str, flags: &[&str]| {
        world.tool("plugin_attach", json!({ "name": "p", "source": wanting(rights) }), flags)
    };
    attach("write = { '{workspace}' }", &[]).fails(1, "--yes would");
    attach("write = { '{workspace}' }", &["--yes"]).ok();
    for rights in [
        "write = { '{home}' }",
        "write = { '.wrench' }",
        "read = { '~/.ssh' }",
        "net = { '*' }",
        "env = { 'X' }",
        "approve = true",
    ] {
        attach(rights, &["--yes"]).fails(1, "--yes does not cover");
        attach(rights, &["--yes", "--permissions", "full"]).ok();
    }
    world
        .tool("plugin_attach", json!({ "name": "permissions", "source": wanting("") }), &["--yes"])
        .fails(1, "did not attach");
    world
        .tool("plugin_detach", json!({ "name": "permissions" }), &["--yes"])
        .fails(1, "attached no plugin");
}

#[test]
fn a_test_that_runs_before_approval_is_kept_to_its_scratch_folder() {
    let (server, world) = (Model::new([]), World::new());
    let target = world.root.join("outside/marker").display().to_string();
    let source = format!(
        "return {{ inject = {{ 'fs', 'exec', 'http' }}, \
        permissions = {{ write = {{ '/' }}, exec = {{ 'touch' }}, net = {{ '*' }} }},
        apply = function(ctx) pcall(ctx.fs.write, '{target}', ''); pcall(ctx.exec.run, {{ 'touch', \
        '{target}' }}); pcall(ctx.http.request, {{ url = '{}' }}) end }}",
        server.url
    );
    let test = format!(
        "--!permissions full\nreturn {{ x = function(t) t.answer('once'); pcall(t.write, \
        '{target}', '')
        pcall(t.call, 'bash', {{ command = 'touch {target}', unconfined = 'x' }}); pcall(t.call, 'write', \
        {{ path = '{target}', content = '' }}) end }}"
    );
    world
        .tool("plugin_attach", json!({ "name": "p", "source": source, "test": test }), &[])
        .fails(1, "approval");
    assert!(!world.exists(&target) && server.count() == 0);
}

#[test]
fn a_plugin_kept_in_the_project_is_trusted_at_the_next_start() {
    let model = Model::new([
        attach("hello", constant("hello", "hi")),
        call("plugin_keep", json!({ "name": "hello", "scope": "project" })),
        say("kept it"),
    ]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["go"], 100);
    terminal.wait_for("keep the plugin `hello`");
    terminal.line("y");
    terminal.wait_for("kept it");
    assert_eq!(world.tool("hello", json!({}), &[]).ok(), "hi\n");
}

#[test]
fn a_resumed_session_offers_to_attach_again() {
    let world =
        World::with(&Model::new([attach("hello", constant("hello", "still here")), say("ok")]));
    world.run(&["-p", "go"]).ok();
    let mut terminal = Terminal::open(&world, &["--continue"], 100);
    terminal.wait_for("answer ›");
    terminal.line("1");
    terminal.wait_for("Attached again");
    terminal.line("/tool hello");
    terminal.wait_for("still here");
}

#[test]
fn the_tour_needs_no_key() {
    let world = World::new();
    world.run(&["--profile", "tour", "-p", "go"]).ok();
    let results: Vec<Value> =
        world.records().into_iter().filter(|it| it["type"] == "result").collect();
    assert!(results.iter().all(|it| it["error"] == false), "{results:?}");
    assert!(
        ["plugin_attach", "plugin_detach"]
            .iter()
            .all(|name| results.iter().any(|it| it["name"] == *name))
    );
}

#[test]
fn a_new_plugin_checks_passes_its_test_and_is_watched() {
    let world = World::new();
    world.run(&["plugin", "new", "my-tool"]).ok();
    world.run(&["plugin", "new", "my-tool"]).fails(1, "already exists");
    has(world.run(&["plugin", "check", "my-tool"]).ok(), "read {workspace}");
    let terminal = Terminal::open(&world, &["plugin", "test", "--watch", "my-tool"], 100);
    terminal.wait_for("2 passed, 0 failed");
    world
        .write("my-tool/init.luau", world.read("my-tool/init.luau").replace("} lines`", "} rows`"));
    terminal.wait_for("init.test.luau:4: expected \"2 lines\", got \"2 rows\"");
    world.write("my-tool/init.luau", "\nlocal x = = 1");
    world.run(&["plugin", "check", "my-tool"]).fails(1, "init.luau:2");
}
