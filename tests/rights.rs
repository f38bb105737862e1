//! Plugins get what they declare, and no more.

use crate::support::*;

const INJECT: &str = "inject = { 'tools', 'fs', 'exec', 'http', 'env', 'prompt', 'llm', 'store' },";

fn attempt(world: &World, permissions: &str, body: &str, flags: &[&str]) -> Run {
    world.plugin(
        "try",
        tool_plugin("try", &format!("{INJECT} permissions = {{ {permissions} }},"), body),
    );
    world.tool("try", json!({}), flags)
}

#[test]
fn each_denial_names_the_line_that_grants_it() {
    let server = Model::new([say("x")]);
    let mut world = World::new();
    world.set("COLOR", "red").write("a", "text");
    let (request, host) = (
        format!("ctx.http.request({{ url = '{}' }})", server.url),
        format!("net = {{ \"127.0.0.1:{}\" }}", server.port),
    );
    let cases = [
        ("ctx.fs.read('a')", "read = { \"{workspace}/a\" }"),
        ("ctx.fs.write('b', '')", "write = { \"{workspace}/b\" }"),
        ("ctx.fs.grep('x')", "read = { \"{workspace}\" }"),
        ("ctx.exec.run({ 'true' })", "exec = { \"true\" }"),
        ("ctx.env.get('COLOR')", "env = { \"COLOR\" }"),
        ("ctx.tools.call('glob', { pattern = '*' })", "tools = { \"glob\" }"),
        ("call.agent.messages()", "observe = true"),
        ("ctx.prompt.section({ name = 'x', text = 'x' })", "steer = true"),
        ("ctx.on('tools/pre-execute', print)", "guard = true"),
        ("ctx.on('approval/request', print)", "approve = true"),
        (&request, &host),
    ];
    for (body, line) in cases {
        has(
            attempt(&world, "", body, &["--permissions", "full", "--yes"])
                .fails(1, "try.luau:2: denied: "),
            line,
        );
        attempt(&world, line, body, &[]).ok();
    }
}

#[test]
fn a_child_is_confined_to_its_plugins_rights() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for mut world in World::for_each_user() {
        world.set("COLOR", "red").write("docs/a", "text");
        world.write("b", "text");
        let connect =
            format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
        let cases = [
            ("cat b", "read = { 'b' }"),
            ("touch docs/c", "write = { 'docs' }"),
            ("test $COLOR", "env = { 'COLOR' }"),
            (&connect, "net = { '*' }"),
        ];
        for (line, right) in cases {
            let code = |right: &str| {
                attempt(
                    &world,
                    &format!("exec = {{ 'bash' }}, {right}"),
                    &format!("return ctx.exec.run('{line}').code"),
                    &["--permissions", "full"],
                )
                .ok()
            };
            assert_eq!([code("read = { 'docs' }"), code(right)], ["1\n", "0\n"], "{line}");
        }
    }
}

#[test]
fn read_only_follows_a_call_through_services_timers_tools_and_children() {
    let world = World::new();
    world.plugin(
        "writer",
        "return { inject = { 'fs' }, permissions = { write = { '.' } }, apply = function(ctx)
        ctx.provide('writer', { write = function() ctx.fs.write('by-service', '') end })
        ctx.on('my/event', function() ctx.fs.write('by-event', '') end) end }",
    );
    let source = |read_only: bool| {
        format!("return {{ inject = {{ 'tools', 'fs', 'exec', 'store', 'writer' }},
        permissions = {{ write = {{ '.' }}, exec = {{ 'touch' }}, tools = {{ 'write' }} }}, apply = function(ctx)
        ctx.tools.register({{ name = 'try', description = '', read_only = {read_only}, run = function()
            local done
            ctx.after(1, function() pcall(ctx.fs.write, 'by-timer', ''); done = true end)
            pcall(ctx.writer.write)
            pcall(ctx.tools.call, 'write', {{ path = 'by-tool', content = '' }})
            ctx.serial('my/event')
            ctx.exec.run({{ 'touch', 'by-child' }})
            ctx.store.set('exempt', true); ctx.fs.write(ctx.paths.data .. '/exempt', '')
            repeat ctx.sleep(1) until done
        end }}) end }}")
    };
    for (read_only, mode, written) in
        [(true, "full", "0"), (false, "read-only", "0"), (false, "workspace", "5")]
    {
        world.plugin("try", source(read_only));
        world.tool("try", json!({}), &["--permissions", mode]).ok();
        assert_eq!(world.sh("ls | wc -l").trim(), written);
    }
}

#[test]
fn each_redirect_is_checked_and_credentials_stay_behind() {
    let other = Model::new([status(200, "arrived")]);
    let redirect = || Reply::Http(302, format!("location: {}\r\n", other.url), Vec::new());
    let first = Model::new([redirect(), redirect()]);
    let (world, body) = (
        World::new(),
        format!(
            "return ctx.http.request({{ url = '{}', headers = {{ authorization = 'token' }} }}).body",
            first.url
        ),
    );
    attempt(&world, &format!("net = {{ '{}' }}", first.url), &body, &[])
        .fails(1, "may not connect");
    assert_eq!(other.count(), 0);
    assert_eq!(attempt(&world, "net = { '127.0.0.1' }", &body, &[]).ok(), "arrived\n");
    lacks(&other.requests()[0].head, "token");
}

#[test]
fn the_sessions_network_asks_and_refuses_private_addresses_unless_allowed() {
    let server = Model::new([status(200, "arrived")]);
    let (world, body) =
        (World::new(), format!("return ctx.http.request({{ url = '{}' }}).body", server.url));
    attempt(&world, "net = 'session'", &body, &["--yes"]).fails(1, "private_hosts");
    world.config("[sandbox]\nprivate_hosts = ['127.0.0.1']");
    attempt(&world, "net = 'session'", &body, &[]).fails(1, "--yes");
    assert_eq!(attempt(&world, "net = 'session'", &body, &["--yes"]).ok(), "arrived\n");
}

#[test]
fn a_wide_right_reaches_neither_secrets_nor_keys() {
    let mut world = World::new();
    world.set("DEEPSEEK_API_KEY", KEY).write("../home/.aws/credentials", "cloud");
    attempt(&world, "read = { '/' }", "return ctx.fs.read('~/.aws/credentials')", &[])
        .fails(1, "secret");
    attempt(
        &world,
        "read = { '/' }",
        "return ctx.fs.read('/proc/self/environ')",
        &["--permissions", "full"],
    )
    .fails(1, "secret");
    attempt(&world, "write = { '/' }", "ctx.fs.rename('../home', '../moved')", &["--yes"])
        .fails(1, "secret");
    attempt(&world, "read = { '~/.aws' }", "return ctx.fs.read('~/.aws/credentials')", &[]).ok();
    let provider = "ctx.llm.provider({ name = 'x', base_url = 'http://127.0.0.1:9/v1', key_env = 'DEEPSEEK_API_KEY' })";
    attempt(&world, "steer = true, net = { '*' }", provider, &[])
        .fails(1, "env = { \"DEEPSEEK_API_KEY\" }");
}

#[test]
fn a_fingerprint_and_an_index_stamp_last_only_while_nothing_changes() {
    let world = World::new();
    let head =
        "inject = { 'tools', 'fs', 'index' }, permissions = { read = { '{workspace}/notes' } },";
    world.plugin(
        "probe",
        tool_plugin("probe", head, "return ctx.fs.fingerprint({ args.path }) or 'unsure'"),
    );
    let stamps = "local function sync(version, stamp)
            ctx.index.sync('i', { a = version }, function() return { { text = 'x' } } end, stamp)
            return ctx.index.stamp('i') or 'none'
        end
        return { sync('1', 'first'), sync('1', 'again'), sync('2') }";
    world.plugin("stamps", tool_plugin("stamps", head, stamps));
    assert_eq!(world.tool("stamps", json!({}), &[]).json(), json!(["first", "again", "none"]));

    let probe = || world.tool("probe", json!({ "path": "notes" }), &[]).ok();
    world.write("notes/deep/a.md", "one");
    eventually("the file has settled", || probe() != "unsure\n");
    let before = probe();
    assert_eq!(probe(), before);
    world.write("notes/deep/a.md", "two");
    eventually("the file has settled", || probe() != "unsure\n");
    assert_ne!(probe(), before);
    world.tool("probe", json!({ "path": "." }), &[]).fails(1, "denied");
}

#[test]
fn a_session_opened_for_a_subagent_is_no_wider_than_its_root() {
    let world = World::with(&Model::new([say("done")]));
    world.plugin(
        "opener",
        "return { inject = { 'agents', 'app', 'ui' }, permissions = { steer = true }, apply = function(ctx)
            ctx.on('session/start', function(event)
                for _, options in if event.agent.parent then { {}, { permissions = 'full' } } else {} do
                    ctx.ui.print(ctx.agents.open(options).permissions)
                end
            end)
            ctx.app.subcommand({ name = 'go', description = '', run = function() ctx.agents.run({ prompt = 'x' }) end })
        end }",
    );
    assert_eq!(world.run(&["go", "--permissions", "read-only"]).ok(), "read-only\nread-only\n");
}
