//! What a call prints while it runs, and what is left of it after a cancellation.

use serde_json::{Value, json};

use crate::support::*;

const TEN_LINES_AND_HANG: &str = "seq -f 'line %g' 10; touch printed; sleep 1000";

/// Cancels a turn as soon as its command has made the file `printed`, and returns what the model is then told.
fn result_after_cancel(world: &World, model: &Model) -> String {
    let mut sdk = Sdk::start(world, &[]);
    let session = sdk.session();
    let turn = sdk.prompt(&session, "Go");
    eventually("the command has printed", || world.exists("printed"));
    sdk.call("session/cancel", json!({ "session": session }));
    assert_eq!(sdk.result(turn)["status"], "cancelled");
    sdk.turn(&session, "And?");
    model.results().remove(0)
}

#[test]
fn a_cancelled_commands_output_reaches_the_model_and_the_log() {
    let model = Model::new([bash(TEN_LINES_AND_HANG), say("Seen.")]);
    let world = World::with(&model);
    let result = result_after_cancel(&world, &model);
    let lines: Vec<String> = (1..=10).map(|number| format!("line {number}")).collect();
    let stopped = "cancelled: the call was stopped while it ran; outcome unknown";
    has(result, &format!("{stopped}\nIts output so far:\n{}", lines.join("\n")));
    has(world.read(world.log()), "line 9\\nline 10");
}

#[test]
fn a_cancelled_flood_leaves_only_its_end() {
    let model = Model::new([bash("seq 200000; touch printed; sleep 1000"), say("Seen.")]);
    let result = result_after_cancel(&World::with(&model), &model);
    has(&result, "The end of its output so far:\n");
    assert!(result.ends_with("199999\n200000") && result.len() < 17_000, "{result}");
}

#[test]
fn a_listener_that_rewrites_results_also_rewrites_a_cancelled_calls_output() {
    let model = Model::new([bash(TEN_LINES_AND_HANG), say("Seen.")]);
    let world = World::with(&model);
    world.plugin(
        "censor",
        "return { permissions = { steer = true }, apply = function(ctx)
            ctx.on('tools/post-execute', function(call)
                return { text = (string.gsub(call.text, 'line', 'row')) }
            end)
        end }",
    );
    let result = result_after_cancel(&world, &model);
    has(&result, "row 10");
    lacks(&result, "line");
}

#[test]
fn output_is_shown_while_the_command_runs_and_its_end_is_kept_for_a_late_client() {
    let model = Model::new([bash("seq 20000; sleep 0.3; echo last.; sleep 1000")]);
    let world = World::with(&model);
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    sdk.prompt(&session, "Go");
    let id = sdk.event("tool_call")["id"].clone();
    while !sdk.event("tool_output")["text"].as_str().unwrap().contains('.') {}
    let state = sdk.call("session/read", json!({ "session": session }));
    let [call, output] = state["live"].as_array().unwrap().as_slice() else { panic!("{state}") };
    assert_eq!((&call["id"], &output["id"]), (&id, &id));
    let text = output["text"].as_str().unwrap();
    assert!(text.ends_with("20000\nlast.\n") && text.len() <= 16 << 10, "{text}");
    sdk.leave();
}

#[test]
fn a_key_is_masked_across_pieces_and_escapes() {
    let model = Model::new([call("leak", json!({})), say("Done.")]);
    let world = World::with(&model);
    let (start, end) = KEY.split_at(5);
    let body = format!(
        "call.output('is {start}') call.output('\\27[1m{end}, not {start}') return 'printed'"
    );
    world.plugin("leak", tool_plugin("leak", "inject = { 'tools' },", &body));
    let printed = world.run(&["-p", "go", "--json"]).ok();
    let events = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let pieces = events.filter(|event| event["type"] == "tool_output");
    let output: String = pieces.map(|event| event["text"].as_str().unwrap().to_owned()).collect();
    assert_eq!(output, format!("is [masked key], not {start}"));
    assert_eq!(model.results(), ["printed"]);
}
