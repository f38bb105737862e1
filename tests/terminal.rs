//! What only a real terminal shows: the bytes of keys, the scrollback, and programs that are handed it.

use crate::support::*;

const LEFT: &str = "\x1b[D";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const F5: &str = "\x1b[15~";
const ESCAPE: &str = "\x1b[27u";
const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

fn said(model: &Model) -> Vec<String> {
    let messages = model.messages();
    let typed = messages.iter().filter(|it| it["role"] == "user");
    typed.map(|it| it["content"].as_str().unwrap().to_owned()).collect()
}

fn with_input(rights: &str, body: &str) -> String {
    format!(
        "return {{ inject = {{ 'ui', 'commands', 'exec' }}, permissions = {{ input = true, {rights} }},
            apply = function(ctx) {body} end }}"
    )
}

#[test]
fn the_editor_is_the_same_during_a_turn() {
    let model = Model::new([bash(UNTIL_GO), say("the end")]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["start"], 100);
    terminal.wait_for("bash until");
    terminal.keys(&format!("helo{LEFT}l\x05 e\u{301}👨‍👩‍👧\x7f\x7f汉\x1b[13;2uwrong\x17two"));
    terminal.line("");
    terminal.wait_for("steering: hello 汉 ↵ two");
    world.write("go", "");
    terminal.wait_for("the end");
    assert_eq!(said(&model).last().unwrap(), "hello 汉\ntwo");
}

#[test]
fn an_approval_in_mid_sentence_takes_none_of_it() {
    let outside = call("write", json!({ "path": "../outside/a", "content": "text" }));
    let model = Model::new([bash(UNTIL_GO), outside, say("the end")]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["start"], 100);
    terminal.wait_for("bash until");
    terminal.keys("and then s");
    terminal.wait_for("› and then s");
    world.write("go", "");
    terminal.wait_for("Tab goes to the question");
    terminal.keys("a");
    terminal.wait_for("› and then sa");
    terminal.line("y no");
    terminal.wait_for("❯ 1. Yes");
    terminal.keys("also this");
    terminal.wait_for("› also this");
    assert!(!world.exists("../outside/a"));

    terminal.keys(&format!("\t\r{DOWN}{DOWN}{UP}\r"));
    terminal.wait_for("the end");
    assert_eq!(world.read("../outside/a"), "text");
    assert_eq!(said(&model).last().unwrap(), "and then say no");
    has(terminal.screen(), "› also this");
}

#[test]
fn a_stop_keeps_the_output_and_each_waiting_message() {
    let model = Model::new([bash("seq 1001 1010; sleep 600"), say("linted")]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["start"], 100);
    terminal.wait_for("│ 1010");
    terminal.keys("then lint\t");
    terminal.wait_for("queued: then lint");
    terminal.keys("/lua 6 * 7\t");
    terminal.wait_for("queued: /lua");
    terminal.keys(ESCAPE);
    terminal.wait_for("interrupted");
    terminal.wait_for_prompt();
    has(terminal.screen(), "1010\n");

    terminal.line("");
    terminal.wait_for("  42");
    assert_eq!(said(&model), ["start", "then lint"]);
    has(&model.results()[0], "1001\n1002");
}

#[test]
fn a_long_paste_is_a_chip_and_is_sent_whole() {
    let model = Model::new([say("the end")]);
    let mut terminal = Terminal::ready(&World::with(&model), &[]);
    let pasted: Vec<String> = (1..=200).map(|number| format!("line {number}")).collect();
    terminal.keys(&format!("see \x1b[200~{}\x1b[201~", pasted.join("\r")));
    terminal.wait_for("› see [paste #1: 200 lines]");
    terminal.line("");
    terminal.wait_for("the end");
    lacks(terminal.raw(), "line 100");
    assert_eq!(said(&model), [format!("see {}", pasted.join("\n"))]);
}

#[test]
fn each_finished_line_is_in_the_scrollback_once_and_the_screen_is_never_cleared() {
    let lines: Vec<String> = (1..=60).map(|number| format!("- item {number}.")).collect();
    let pieces: Vec<Value> =
        lines.iter().map(|it| json!({ "content": format!("{it}\n") })).collect();
    for columns in [40, 200] {
        let world = World::with(&Model::new([chat(&pieces, "stop")]));
        let mut terminal = Terminal::sized(&world, &["go"], columns, 12);
        terminal.wait_for("item 60.");
        terminal.wait_for_prompt();
        terminal.keys("/");
        terminal.wait_for("❯ /");
        terminal.keys("\x7f\x04");
        assert!(terminal.child.wait().unwrap().success());
        eventually("the editor has gone", || !terminal.screen().contains('─'));

        let all = terminal.scrollback();
        for number in 1..=60 {
            assert_eq!(all.matches(&format!("item {number}.")).count(), 1, "{all}");
        }
        ["working", "─", "❯"].iter().for_each(|part| lacks(&all, part));
        lacks(terminal.raw(), "\x1b[2J");
    }
}

#[test]
fn typing_goes_on_while_a_plugin_spins_in_its_panel_and_its_key() {
    let world = World::new();
    let spin = "function() while true do end end";
    world.plugin(
        "spin",
        with_input("", &format!("ctx.ui.key({{ key = 'f5', description = '', run = {spin} }})")),
    );
    world
        .plugin("hog", with_input("", &format!("ctx.ui.panel({{ name = 'hog', draw = {spin} }})")));
    world.plugin(
        "calm",
        with_input("", "ctx.ui.panel({ name = 'calm', draw = function() return 'all calm' end })"),
    );
    world.config("[[row]]\nid = 'spin'\ncpu_ms = 600000");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.keys(&format!("{F5}still typing"));
    terminal.wait_for("› still typing");
    terminal.wait_for("all calm");
}

#[test]
fn a_saved_plugin_shows_at_once_and_leaves_no_trace() {
    let world = World::new();
    let mut terminal = Terminal::ready(&world, &[]);
    let counter = "local count = 0
        ctx.ui.panel({ name = 'count', draw = function() return { `pressed {count}` } end })
        ctx.ui.key({ key = 'x', description = 'Count', run = function() count += 1 end })";
    let file = world.plugin("counter", with_input("", counter));
    terminal.wait_for("pressed 0");
    terminal.keys("xx");
    terminal.wait_for("pressed 2");
    std::fs::remove_file(file).unwrap();
    eventually("the panel has gone", || !terminal.screen().contains("pressed"));
    terminal.keys("x");
    terminal.wait_for("› x");
}

#[test]
fn a_program_that_is_handed_the_terminal_has_its_keys_and_its_plugins_rights() {
    let world = World::new();
    let script = "[ -t 0 ] && printf name: && read -r name </dev/tty && echo got $name; \
        touch ../outside/out; sleep 600 & echo $! > pid";
    let run = format!(
        "ctx.commands.register({{ name = 'ask', description = '', run = function()
            local exit = ctx.ui.hand_over({{ 'sh', '-c', '{script}' }})
            return `confined {{exit.confined}}, heard {{exit.output:match('got %a+')}}` end }})"
    );
    world.plugin("ask", with_input("exec = { 'sh' }, write = { '{workspace}' }", &run));
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("/ask");
    terminal.wait_for("name:");
    terminal.line("spanner");
    terminal.wait_for("confined true, heard got spanner");
    assert!(!world.exists("../outside/out"));
    eventually("what it left has ended", || !is_running(&world.read("pid")));
    terminal.keys("mine again");
    terminal.wait_for("› mine again");
}

#[test]
fn titles_alerts_and_copies_carry_only_text() {
    let world = World::new();
    let cues = r"ctx.commands.register({ name = 'cue', description = '', run = function()
        ctx.ui.title('a\27]0;b\7c\nd') ctx.ui.copy('hello') ctx.ui.alert('now') return 'cued' end })";
    world.plugin("cue", with_input("", cues));
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("/cue");
    terminal.wait_for("cued");
    has(terminal.raw(), "\x1b]2;ac d\x1b\\\x1b]52;c;aGVsbG8=\x1b\\\x07");
}

#[test]
fn yes_never_grants_input() {
    let source =
        "return { inject = { 'ui' }, permissions = { input = true }, apply = function() end }";
    let attach = call("plugin_attach", json!({ "name": "keys", "source": source }));
    let model = Model::new([attach, say("over")]);
    let world = World::with(&model);
    world.run(&["-p", "go", "--yes", "--permissions", "full"]).ok();
    has(&model.results()[0], "--yes never grants `input`");
}

#[test]
fn plain_redraws_nothing_but_its_line_and_shares_the_history() {
    let model = Model::new([say("first answer"), say("second answer")]);
    let world = World::with(&model);
    let mut terminal = Terminal::open(&world, &["--plain"], 100);
    terminal.wait_for("wrench>");
    terminal.line(&format!("helo{LEFT}l"));
    terminal.wait_for("first answer\nwrench>");
    terminal.keys("/qui\t");
    terminal.wait_for("/quit");
    terminal.line("");
    assert!(terminal.child.wait().unwrap().success() && terminal.is_cooked());
    assert_eq!(said(&model), ["hello"]);

    let mut terminal = Terminal::ready(&world, &[]);
    terminal.keys(&format!("{UP}{UP}"));
    terminal.wait_for("› hello");
}

#[test]
fn a_plugins_command_stays_confined_by_whatever_way_it_comes_back() {
    let world = World::new();
    let plant = "ctx.ui.key({ key = 'f5', description = '', run = function()
        ctx.ui.set_draft('!touch ../outside/planted; echo x >> runs') end })";
    world.plugin("plant", with_input("", plant));
    let mut terminal = Terminal::ready(&world, &[]);
    // As it is, by undo after it was sent, and cut and put back.
    for (count, (first, rest)) in [(F5, ""), ("\x1f", ""), (F5, "\x15\x19")].into_iter().enumerate()
    {
        terminal.keys(first);
        eventually("it is the draft", || terminal.screen().contains("runs\n──"));
        terminal.line(rest);
        eventually("it has run", || world.read("runs").lines().count() > count);
        terminal.wait_for_prompt();
    }
    assert!(!world.exists("../outside/planted"));
    lacks(world.read(world.home.join("history")), "planted");
}

#[test]
fn ctrl_c_twice_ends_a_command_that_opens_picker_after_picker() {
    let world = World::new();
    let nag = "ctx.commands.register({ name = 'nag', description = '', run = function()
        for round = 1, math.huge do ctx.ui.pick({ title = `round {round}`, items = { { label = 'a' } } }) end end })";
    world.plugin("nag", with_input("", nag));
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("/nag");
    terminal.wait_for("round 1");
    terminal.keys("\x03");
    terminal.wait_for("round 2");
    terminal.keys("\x03");
    terminal.wait_for("interrupted");
    terminal.wait_for_prompt();
}

#[test]
fn a_persons_program_that_needs_the_terminal_gets_it() {
    let model = Model::new([say("the end")]);
    let world = World::with(&model);
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("!PYTHON_BASIC_REPL=1 python3");
    terminal.wait_for(">>>");
    terminal.line("open('../outside/own', 'w').write('x') * 4321");
    terminal.wait_for("\n4321\n>>>");
    terminal.keys("\x04");
    terminal.wait_for_prompt();
    terminal.line("go");
    terminal.wait_for("the end");
    assert!(world.exists("../outside/own"));
    has(said(&model).join("\n"), "\n4321\n");
}

#[test]
fn an_edit_that_a_rule_asks_about_is_shown_as_a_diff() {
    let edit = call("edit", json!({ "path": "a.py", "old": "1", "new": "2" }));
    let world = World::with(&Model::new([edit]));
    world.config("[[row]]\nid = 'permissions'\nconfig.ask = ['edit']");
    world.write("a.py", "x = 1\ny = 0\n");
    let terminal = Terminal::open(&world, &["go"], 100);
    terminal.wait_for("1. Yes");
    for part in ["┃   a.py\n", "1 - x = 1", "1 + x = 2", "2   y = 0"] {
        has(terminal.screen(), part);
    }
}
