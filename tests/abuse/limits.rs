//! A plugin's host and library calls are charged to it, and it can hold up nobody.

use crate::support::*;

/// Ways to keep the thread. With the hour of CPU that the row grants, none ends by itself.
const BUSY: [&str; 7] = [
    "while true do end",
    "while true do pcall(function() while true do end end) end",
    "table.sort({ 1, 2 }, function() while true do end end)",
    "string.gsub('a', 'a', function() while true do end end)",
    "local list = table.create(2e5, string.rep('x', 1e6)) list[1] ..= 'y' \
     for i = 2, #list, 2 do list[i] = list[1] end while true do table.sort(list) end",
    "while true do require('@wrench/regex').find_all('.*[^A-Z]|[A-Z]', string.rep('A', 90000)) end",
    "for _ = 1, 100 do call.ctx.spawn(function() while true do end end) end ctx.sleep(3e6)",
];

fn busy_world(model: &Model) -> World {
    let world = World::with(model);
    let cases: String = BUSY.iter().map(|body| format!("function() {body} end,\n")).collect();
    let body = format!(
        "local cases = {{\n{cases}}}\nprint('busy with ' .. args.case)\ncases[args.case]()"
    );
    world.plugin("busy", tool_plugin("busy", "inject = { 'tools' },", &body));
    world.config("[[row]]\nid = 'busy'\ncpu_ms = 3600000");
    world
}

#[test]
fn a_busy_plugin_holds_up_neither_a_cancel_nor_another_session() {
    let model = Model::new([]);
    let world = busy_world(&model);
    let mut sdk = Sdk::start(&world, &[]);
    let busy = sdk.session();
    let other = sdk.session();
    for case in 1..=BUSY.len() {
        model.add([call("busy", json!({ "case": case })), say("Here.")]);
        let turn = sdk.prompt(&busy, "Go");
        sdk.wait(|it| it.to_string().contains(&format!("busy with {case}")));
        assert_eq!(sdk.turn(&other, "Are you there?")["status"], "done");
        sdk.call("session/cancel", json!({ "session": busy }));
        assert_eq!(sdk.result(turn)["status"], "cancelled", "{}", BUSY[case - 1]);
    }
    sdk.leave();
}

#[test]
fn ctrl_c_stops_a_busy_plugin() {
    let model = Model::new([]);
    let world = busy_world(&model);
    let mut terminal = Terminal::ready(&world, &[]);
    for case in 1..=BUSY.len() {
        model.add([call("busy", json!({ "case": case }))]);
        terminal.line("Go");
        terminal.wait_for(&format!("busy with {case}"));
        terminal.keys("\x03");
        terminal.wait_for_prompt();
    }
    model.add([say("Still here.")]);
    terminal.line("Hello");
    terminal.wait_for("Still here.");
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_gives_the_terminal_back_and_the_session_resumes() {
    let model = Model::new([say("First answer."), say("Second answer.")]);
    let mut world = World::with(&model);
    world.set("WRENCH_TEST_PANIC", "1");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("First question");
    terminal.wait_for("First answer.");
    terminal.wait_for_prompt();
    assert!(!terminal.is_cooked());

    signal(&terminal.child, libc::SIGUSR1);
    assert_eq!(terminal.child.wait().unwrap().code(), Some(101));
    terminal.wait_for("wrench --continue");
    assert!(terminal.is_cooked());

    world.run(&["--continue", "-p", "Second question"]).ok();
    has(model.body(1).to_string(), "First answer.");
}
