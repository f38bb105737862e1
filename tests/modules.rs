//! A plugin's modules and listeners are checked when it loads.

use crate::support::*;

const LAZY: &str = "inject = { 'tools' },";

#[test]
fn a_broken_save_to_a_module_that_is_required_late_leaves_the_good_version() {
    for require in ["require('./_words')", "require('./_' .. 'words')"] {
        let world = World::new();
        world.plugin("_words", "return 'good'");
        world.plugin("late", tool_plugin("late", LAZY, &format!("return {require}")));
        let mut shell = world.shell(&[]);
        has(shell.say("/tool late {}"), "good");
        world.plugin("_words", "return 'bad' +");
        has(shell.say("/tool late {}"), "good");
        has(shell.row("late")["reload_error"].to_string(), "_words.luau:1");
    }
}

#[test]
fn plugin_check_compiles_what_is_required_late_and_passes_over_what_is_only_mentioned() {
    let world = World::new();
    world.write("_outer.luau", "return function() return require('./_broken') end");
    world.write("_broken.luau", "return +");
    world.write("late.luau", tool_plugin("late", LAZY, "return require('./_outer')()"));
    world.run(&["plugin", "check", "late.luau"]).fails(1, "_broken.luau:1");
    let body = "-- require('./_broken')\npcall(function() return require('./_broken') end)\n\
        return [[require('./_broken')]] .. \"require('./_broken')\"";
    world.write("fine.luau", tool_plugin("fine", LAZY, body));
    has(world.run(&["plugin", "check", "fine.luau"]).ok(), "fine: ok");
}

#[test]
fn a_listener_on_a_misspelt_event_is_accepted_with_a_warning() {
    let listener =
        |event: &str| format!("return {{ apply = function(ctx)\nctx.on('{event}', print) end }}");
    let slips = [
        ("tool_call", "tools/pre-execute"),
        ("pre-execute", "tools/pre-execute"),
        ("session_start", "session/start"),
        ("turnEnd", "turn/end"),
    ];
    for (event, meant) in slips {
        let world = World::new();
        let path = world.plugin("slip", listener(event));
        let advice = format!("did you mean `{meant}`?");
        let check = world.run(&["plugin", "check", path.to_str().unwrap()]).fails(0, &advice);
        has(check, "slip.luau:2");
        world.run(&["tool", "list"]).fails(0, &advice);
        has(world.run(&["doctor"]).out, &advice);
        assert_eq!(world.row("slip")["state"], "active");
    }
    let world = World::new();
    world.plugin("own", listener("start"));
    world.plugin("named", listener("notes/changed"));
    assert_eq!(world.run(&["tool", "list"]).err, "");
}
