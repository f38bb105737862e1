//! The REPL, in a pseudo-terminal.

use crate::support::*;

fn last_prompt(model: &Model) -> Value {
    model.messages().iter().rev().find(|it| it["role"] == "user").unwrap()["content"].clone()
}

#[test]
fn a_turn_shows_calls_diffs_and_markdown_and_the_terminal_is_given_back() {
    let edit = call("edit", json!({ "path": "a.py", "old": "1", "new": "2" }));
    let world = World::with(&Model::new([
        edit,
        say("# Title\n\n- **bold** `code`\n\n| a | b |\n|---|---|\n| 你好 | 2 |\n\nthe end"),
    ]));
    world.write("a.py", "x = 1\n");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("change it");
    terminal.wait_for("the end");
    terminal.wait_for_prompt();
    ["edit a.py", "1 - x = 1", "1 + x = 2", "\nTitle", "• bold code", "a     b", "你好  2"]
        .iter()
        .for_each(|part| has(terminal.screen(), part));
    terminal.keys("\x04");
    assert!(terminal.child.wait().unwrap().success() && terminal.is_cooked());
}

#[test]
fn with_no_model_it_says_how_to_connect_one_and_serves_plugin_work() {
    let world = World::new();
    let mut terminal = Terminal::ready(&world, &[]);
    has(terminal.screen(), "DEEPSEEK_API_KEY");
    terminal.keys("/tool hel");
    terminal.wait_for("/tool hel");
    world.plugin("hello", constant("hello", "greetings"));
    terminal.wait_for("plugin `hello` is loaded");
    terminal.wait_for("› /tool hel");
    terminal.keys("\t");
    terminal.wait_for("/tool hello");
    terminal.line("");
    terminal.wait_for("greetings");
    world.plugin("hello", "\nreturn {{");
    terminal.wait_for("hello.luau:2");
    terminal.line("/quit");
    assert!(terminal.child.wait().unwrap().success());
}

#[test]
fn ctrl_c_stops_a_stream_a_command_and_a_spinning_plugin_but_not_the_shell() {
    let model = Model::new([
        Reply::Stall(events(&[delta(json!({ "content": "streaming" }))])),
        bash("echo $$ > pid; sleep 600"),
        call("spin", json!({})),
        say("still here"),
    ]);
    let world = World::with(&model);
    world.plugin(
        "spin",
        tool_plugin(
            "spin",
            "inject = { 'tools', 'fs' }, permissions = { write = { '.' } },",
            "ctx.fs.write('spinning', '') while true do end",
        ),
    );
    world.config("[[row]]\nid = 'spin'\ncpu_ms = 600000");
    let mut terminal = Terminal::ready(&world, &[]);
    let signs: [&dyn Fn(&Terminal) -> bool; 3] =
        [&|it| it.screen().contains("streaming"), &|_| world.read("pid").ends_with('\n'), &|_| {
            world.exists("spinning")
        }];
    for (count, has_begun) in signs.iter().enumerate() {
        terminal.line("go");
        eventually("it has begun", || has_begun(&terminal));
        terminal.keys("\x03");
        eventually("it stops", || {
            terminal.screen().lines().filter(|line| *line == "interrupted").count() > count
        });
        terminal.wait_for_prompt();
    }
    assert!(!is_running(&world.read("pid")));
    terminal.line("and now?");
    terminal.wait_for("still here");
}

#[test]
fn a_paste_is_one_insertion_with_or_without_brackets() {
    let model = Model::new([say("first"), say("second"), say("third")]);
    let world = World::with(&model);
    let mut terminal = Terminal::ready(&world, &[]);
    for (keys, answer) in [
        ("\x1b[200~one\rtwo\rlast-a\x1b[201~", "first"),
        ("one\rtwo\rlast-b", "second"),
        ("one\x1b\rtwo\x1b\rlast-c", "third"),
    ] {
        let last = keys.split('\r').next_back().unwrap().trim_end_matches("\x1b[201~");
        terminal.keys(keys);
        terminal.wait_for(last);
        terminal.line("");
        terminal.wait_for(answer);
        terminal.wait_for_prompt();
        assert_eq!(last_prompt(&model), format!("one\ntwo\n{last}"));
    }
}

#[test]
fn wide_text_and_resizes_neither_crash_nor_repeat_the_conversation() {
    let (wide, model) = ("汉".repeat(60), Model::new([]));
    model.add([bash(&format!("echo {wide}")), say(&format!("{wide} ONCE"))]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &[], 40);
    terminal.wait_for_prompt();
    terminal.line(&wide);
    terminal.wait_for("ONCE");
    terminal.wait_for_prompt();
    let printed = terminal.raw().len();
    [60, 45, 100, 41, 80, 50].into_iter().for_each(|columns| terminal.resize(columns));
    terminal.line("/lua 6 * 7");
    terminal.wait_for("42");
    assert_eq!(last_prompt(&model), wide);
    lacks(terminal.raw().split_at(printed).1, "ONCE");
}

#[test]
fn foreign_escapes_never_reach_the_terminal_and_approvals_spell_them_out() {
    let split = chat(
        &[json!({ "content": "a\x1b[?10" }), json!({ "content": "49hb &#27;[?1049h end" })],
        "stop",
    );
    let model = Model::new([
        call("loud", json!({})),
        call("bash", json!({ "command": "true \x1b[?1049h\rhidden", "unconfined": "x" })),
        split,
    ]);
    let world = World::with(&model);
    world.plugin(
        "loud",
        tool_plugin(
            "loud",
            "inject = { 'tools' },",
            "print('\\27[?1049h') return '\\27[?1049h\\27]0;title\\7'",
        ),
    );
    let mut terminal = Terminal::open(&world, &["go"], 100);
    terminal.wait_for(r"true \u{1b}[?1049h\rhidden");
    terminal.line("t");
    terminal.wait_for("answer ›");
    terminal.line("use git instead");
    terminal.wait_for(" end");
    has(terminal.screen(), "ab ");
    lacks(terminal.raw(), "\x1b[?1049h");
    lacks(terminal.raw(), "\x1b]0;");
    has(&model.results()[1], "said: use git instead");
}

#[test]
fn approvals_are_remembered_as_long_as_the_user_says() {
    let model = Model::new([]);
    let world = World::with(&model);
    let write = |name: &str| {
        call("write", json!({ "path": format!("../outside/{name}"), "content": "new line" }))
    };
    model.add([
        write("a"),
        write("a"),
        write("b"),
        say("finished"),
        write("a"),
        write("b"),
        say("ok"),
    ]);
    let mut terminal = Terminal::open(&world, &["go"], 100);
    terminal.wait_for("+ new line");
    terminal.line("s");
    terminal.wait_for("outside/b?");
    terminal.line("a");
    terminal.wait_for("finished");
    world.run(&["-p", "again"]).ok();
    assert_eq!(
        model.results().iter().map(|it| it.contains("denied")).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn typing_during_a_turn_steers_it_or_queues_for_later() {
    let model =
        Model::new([bash("until [ -e go ]; do sleep 0.02; done"), say("first"), say("second")]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["start"], 100);
    terminal.wait_for("bash until");
    terminal.keys("later\t");
    terminal.wait_for("queued: later");
    terminal.line("now");
    terminal.wait_for("steering: now");
    world.write("go", "");
    terminal.wait_for("second");
    let said: Vec<Value> = model.messages()[4..].iter().map(|it| it["content"].clone()).collect();
    assert_eq!(said, ["now", "first", "later"]);
}

#[test]
fn history_files_and_the_editor_help_to_write_a_prompt() {
    let model = Model::new([say("first"), say("second")]);
    let mut world = World::with(&model);
    world
        .set("EDITOR", "sed -i s/see/edited/")
        .set("NO_COLOR", "1")
        .write("notes.txt", "the notes");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.keys("see @no\t");
    terminal.wait_for("@notes.txt");
    terminal.line("");
    terminal.wait_for("first");
    terminal.wait_for_prompt();
    has(last_prompt(&model).as_str().unwrap(), "the notes");
    assert!(!regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap().is_match(&terminal.raw()));

    let mut terminal = Terminal::ready(&world, &[]);
    terminal.keys("\x1b[A");
    terminal.wait_for("see @notes.txt");
    terminal.keys("\x07");
    terminal.wait_for("edited @notes.txt");
}

#[test]
fn a_dumb_terminal_gets_plain_lines() {
    let mut world = World::with(&Model::new([bash("true"), say("plain answer")]));
    let mut terminal = Terminal::open(world.set("TERM", "dumb"), &[], 80);
    terminal.line("go");
    terminal.wait_for("plain answer");
    lacks(terminal.raw(), "\x1b");
}

#[test]
fn a_refused_command_line_leaves_the_terminal_as_it_was() {
    let mut terminal = Terminal::open(&World::new(), &["docter"], 100);
    terminal.wait_for("did you mean");
    assert_eq!(terminal.child.wait().unwrap().code(), Some(2));
    assert!(terminal.is_cooked());
}
