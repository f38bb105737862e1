//! Loading, reloading and unloading, in a Wrench that keeps running.

use std::{collections::BTreeMap, fs};

use crate::support::*;

fn noisy(head: &str, body: &str) -> String {
    format!(
        "return {{ {head} apply = function(ctx) print('up'); ctx.effect(function() return function() \
            print('down') end end)\n{body} end }}"
    )
}

fn order(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with('[')).collect()
}

#[test]
fn a_save_is_noticed_however_it_is_made() {
    let world = World::new();
    let path = world.plugin("hello", constant("hello", "0"));
    let mut shell = world.shell(&[]);
    let (spare, elsewhere) = (path.with_extension("luau~"), world.root.join("outside/real.luau"));
    let saves: [&dyn Fn(&str); 5] = [
        &|text| fs::write(&path, text).unwrap(),
        &|text| fs::write(&spare, text).and_then(|()| fs::rename(&spare, &path)).unwrap(),
        &|text| {
            fs::rename(&path, &spare)
                .and_then(|()| fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))))
                .unwrap()
        },
        &|text| {
            fs::write(&elsewhere, text)
                .and_then(|()| fs::remove_file(&path))
                .and_then(|()| std::os::unix::fs::symlink(&elsewhere, &path))
                .unwrap()
        },
        &|text| fs::write(&elsewhere, text).unwrap(),
    ];
    for (index, save) in saves.iter().enumerate() {
        save(&constant("hello", &format!("version {index}")));
        has(shell.say("/tool hello"), &format!("version {index}"));
    }
    fs::remove_file(&path).unwrap();
    has(shell.say("/tool hello"), "no tool");
}

#[test]
fn a_save_loads_with_no_step_to_prompt_it_even_in_a_new_folder() {
    let world = World::new();
    let _shell = world.shell(&[]);
    for name in ["first", "second"] {
        world.plugin(
            "marker",
            format!(
                "return {{ inject = {{ 'fs' }}, \
            permissions = {{ write = {{ '.' }} }}, apply = function(ctx) ctx.fs.write('{name}', '') end }}"
            ),
        );
        eventually("the plugin is applied", || world.exists(name));
    }
}

#[test]
fn modules_and_config_reload_too() {
    let world = World::new();
    let head = "inject = { 'tools' }, config = { properties = { n = { type = 'integer', default = 1 } } },";
    world.plugin(
        "hello/init",
        tool_plugin("hello", head, "return require('./lib/word') .. config.n"),
    );
    world.plugin("hello/lib/word", "return 'old'");
    let mut shell = world.shell(&[]);
    has(shell.say("/tool hello"), "old1");
    world.plugin("hello/lib/word", "return 'new'");
    has(shell.say("/tool hello"), "new1");
    world.config("[[row]]\nid = 'hello'\nconfig = { n = 2 }");
    has(shell.say("/tool hello"), "new2");
    for (broken, part) in [
        ("[[row]\n", "config.toml:1"),
        ("[[row]]\nid = 'hello'\nconfig = { n = 'x' }", "not of type"),
    ] {
        world.config(broken);
        let output = shell.say("/tool hello");
        has(&output, part);
        has(&output, "new2");
    }
}

#[test]
fn a_broken_save_names_its_line_and_the_last_good_version_goes_on() {
    let world = World::new();
    world.plugin("hello", constant("hello", "good"));
    let mut shell = world.shell(&[]);
    let saves = [
        ("\nreturn {{", "hello.luau:2:"),
        ("\n\nerror('at the top')", "hello.luau:3: at the top"),
        ("return { aply = print }", "did you mean `apply`"),
        ("return { permissions = { raed = {} }, apply = print }", "did you mean `read`"),
        (
            "return { inject = { 'tools' }, apply = function(ctx)\nctx.tools.register({ name = 'half', \
                description = '', run = print })\nerror('late') end }",
            "hello.luau:3: late",
        ),
    ];
    for (source, part) in saves {
        world.plugin("hello", source);
        has(shell.say("/tool hello"), "good\n");
        let row = shell.row("hello");
        assert_eq!((&row["state"], &row["effects"]), (&json!("active"), &json!(["tool:hello"])));
        has(row["reload_error"].as_str().unwrap(), part);
    }
}

#[test]
fn dependants_go_before_their_provider_and_return_with_it() {
    let world = World::new();
    let provider = |number: u8| {
        noisy("", &format!("ctx.provide('notes', {{ get = function() return {number} end }})"))
    };
    world.plugin(
        "a-user",
        noisy(
            "inject = { 'notes' },",
            "print(ctx.notes.get()); ctx.effect(function() \
        return function() print(`last {ctx.notes.get()}`) end end)",
        ),
    );
    world.plugin(
        "bystander",
        noisy(
            "",
            "ctx.inject({ 'notes' }, function(child) print(`optional {child.notes.get()}`) end)",
        ),
    );
    let mut shell = world.shell(&[]);
    assert_eq!(shell.row("a-user")["waiting"], json!(["notes"]));
    let path = world.plugin("z-notes", provider(1));
    assert_eq!(
        order(&shell.say("")),
        ["[z-notes] up", "[bystander] optional 1", "[a-user] up", "[a-user] 1"]
    );
    world.plugin("z-notes", provider(2));
    assert_eq!(
        order(&shell.say(""))[..4],
        ["[a-user] last 1", "[a-user] down", "[z-notes] down", "[z-notes] up"]
    );
    fs::remove_file(path).unwrap();
    assert_eq!(order(&shell.say("")), ["[a-user] last 2", "[a-user] down", "[z-notes] down"]);
}

#[test]
fn overrides_stack_and_unloading_one_restores_what_it_covered() {
    let world = World::new();
    world.write("a", "the real thing");
    let path = world.plugin("cover", constant("read", "covered"));
    world.plugin("z", constant("mine", "x"));
    world.plugin("zz", constant("mine", "y"));
    has(world.row("zz")["error"].as_str().unwrap(), r#"override = { "tool:mine" }"#);
    has(world.row("cover")["error"].as_str().unwrap(), "`tool-read` already has");
    world.plugin(
        "cover",
        tool_plugin(
            "read",
            "inject = { 'tools' }, permissions = { override = { 'tool:read' } },",
            "return 'covered'",
        ),
    );
    let mut shell = world.shell(&[]);
    has(shell.say(r#"/tool read {"path":"a"}"#), "covered");
    fs::remove_file(path).unwrap();
    has(shell.say(r#"/tool read {"path":"a"}"#), "the real thing");
}

#[test]
fn timers_tasks_and_children_end_with_each_version() {
    let world = World::new();
    let source = |number: usize| {
        format!("return {{ inject = {{ 'exec', 'fs' }}, permissions = {{ exec = {{ 'sleep' }}, \
            write = {{ '.' }} }}, apply = function(ctx)
            ctx.every(1, function() ctx.fs.write('ticks', '{number}\\n', {{ mode = 'append' }}) end)
            ctx.spawn(function() ctx.sleep(1e9) end)
            ctx.fs.write('pids', `{{ctx.exec.spawn({{ 'sleep', '600' }}).pid}}\\n`, {{ mode = 'append' }}) end }}")
    };
    let mut shell = world.shell(&[]);
    for number in 1..=100 {
        world.plugin("ticker", source(number));
        shell.say("");
    }
    assert_eq!(shell.row("ticker")["effects"], json!(["timer", "task", "process"]));
    assert_eq!(world.read("pids").lines().filter(|pid| is_running(pid)).count(), 1);
    world.write("ticks", "");
    eventually("it ticks", || world.read("ticks").lines().count() > 5);
    assert!(world.read("ticks").lines().all(|line| line == "100"));
}

#[test]
fn a_call_that_is_running_finishes_on_the_old_version() {
    let world = World::new();
    let head = "inject = { 'tools', 'fs' }, permissions = { write = { '{wrench_home}/plugins' } },";
    let body = format!(
        "ctx.fs.write(`{{ctx.paths.wrench_home}}/plugins/slow.luau`, [[{}]]); ctx.sleep(1000); return 'old'",
        constant("slow", "new")
    );
    world.plugin("slow", tool_plugin("slow", head, &body));
    let mut shell = world.shell(&[]);
    has(shell.say("/tool slow"), "old");
    has(shell.say("/tool slow"), "new");
}

#[test]
fn a_stuck_undo_or_a_misplaced_call_does_not_block_the_queue() {
    let world = World::new();
    let path = world.plugin(
        "stuck",
        "return { apply = function(ctx) ctx.effect(function() \
        return function() ctx.sleep(1e9) end end) end }",
    );
    world.plugin(
        "eager",
        "return { inject = { 'tools' }, permissions = { tools = { '*' } }, \
        apply = function(ctx) ctx.tools.call('glob', { pattern = '*' }) end }",
    );
    world.plugin(
        "own",
        tool_plugin(
            "own",
            "inject = { 'tools', 'plugins' }, permissions = { approve = true },",
            "ctx.plugins.reload('own')",
        ),
    );
    let mut shell = world.shell(&[]);
    has(shell.row("eager")["error"].as_str().unwrap(), "cannot call a tool from `apply`");
    has(shell.say("/tool own"), "part of the running call");
    fs::remove_file(path).unwrap();
    has(shell.say(""), "an undo failed");
    assert!(shell.row("stuck").is_null());
}

#[test]
fn no_call_slips_past_a_guard_while_it_reloads() {
    let model = Model::new(
        (0..60)
            .map(|step| call("write", json!({ "path": format!("marker{step}"), "content": "" })))
            .chain([say("ok")]),
    );
    let world = World::with(&model);
    let source = |number: usize| {
        format!(
            "-- {number}\n{}",
            guard("return { kind = 'deny' }").replace("ctx.on(", "ctx.sleep(10); ctx.on(")
        )
    };
    world.plugin("keeper", source(0));
    let mut child =
        world.command(&["-p", "go"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    for number in (1..).take_while(|_| child.try_wait().unwrap().is_none()) {
        world.plugin("keeper", source(number));
        std::thread::sleep(std::time::Duration::from_millis(40));
    }
    assert_eq!((model.results().len(), fs::read_dir(&world.work).unwrap().count()), (60, 0));
}

fn random_plugin(random: &mut fastrand::Rng, number: usize) -> String {
    let needs: Vec<String> = (0..5)
        .filter(|other| *other != number && random.u8(..5) == 0)
        .map(|other| format!("'s{other}'"))
        .collect();
    let parts = [
        format!("ctx.provide('s{number}', {{}})"),
        format!("ctx.provide('s{number}', {{}})"),
        format!("ctx.tools.register({{ name = 't{number}', description = '', run = print }})"),
        "ctx.tools.register({ name = 'glob', description = '', run = print })".to_owned(),
        format!(
            "ctx.inject({{ 's{}' }}, function(child) child.on('x/y', print) end)",
            random.usize(..5)
        ),
        "ctx.every(1e6, print)".to_owned(),
    ];
    let mut body: Vec<String> = parts.into_iter().filter(|_| random.bool()).collect();
    body.dedup();
    let end = ["", "", "", "", "error('in apply')", "end end"][random.usize(..6)];
    let head = format!(
        "inject = {{ 'tools', {} }}, permissions = {{ override = {{ 'tool:glob' }} }}",
        needs.join(", ")
    );
    format!("return {{ {head}, apply = function(ctx)\n{}\n{end} end }}", body.join("\n"))
}

#[test]
fn any_history_of_changes_leaves_what_a_fresh_start_would() {
    let summary = |rows: Vec<Value>| -> Vec<Value> {
        rows.into_iter()
            .filter(|row| row["layer"] != "command line")
            .map(|row| json!([row["id"], row["state"], row["waiting"], row["effects"]]))
            .collect()
    };
    for seed in 0..4 {
        let (world, mut random) = (World::new(), fastrand::Rng::with_seed(seed));
        let mut shell = world.shell(&[]);
        let mut in_use: BTreeMap<String, String> = BTreeMap::new();
        for step in 0..30 {
            let number = random.usize(..5);
            let (name, source) = (format!("p{number}"), random_plugin(&mut random, number));
            let path = world.plugin(&name, &source);
            if random.u8(..6) == 0 {
                fs::remove_file(path).unwrap();
                in_use.remove(&name);
                shell.say("");
            } else if shell.row(&name)["reload_error"].is_null() {
                in_use.insert(name, source);
            }
            if step % 5 == 4 {
                let fresh = World::new();
                in_use.iter().for_each(|(name, source)| drop(fresh.plugin(name, source)));
                assert_eq!(
                    summary(shell.rows()),
                    summary(fresh.shell(&[]).rows()),
                    "seed {seed}, step {step}: {in_use:#?}"
                );
            }
        }
    }
}
