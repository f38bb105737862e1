//! Pickers and panels in `--profile sdk`.

use crate::support::*;

const PLUGIN: &str = r#"return { inject = { "ui", "commands" }, apply = function(ctx)
    local picked = "nothing"
    local items = { { label = "apple" }, { label = "pear", detail = "ripe" }, { label = "plum" } }
    ctx.commands.register({ name = "fruit", description = "Picks", run = function()
        local item = ctx.ui.pick({ title = "Which?", items = items, selected = 2,
            preview = function(item, width) return `{item.label} in {width}` end })
        picked = if item then item.label else "declined"
        ctx.ui.print(picked)
    end })
    ctx.ui.panel({ name = "fruit", place = "below", draw = function(agent, width)
        return { { { text = `{picked} in {width}`, style = "accent" } } }
    end })
    ctx.ui.panel({ name = "broken", draw = function() error("no lines today") end })
end }"#;

fn start() -> (World, Sdk, Value) {
    let world = World::new();
    world.plugin("fruit", PLUGIN);
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    (world, sdk, session)
}

fn run_fruit(sdk: &mut Sdk, session: &Value) -> u64 {
    sdk.send("session/command", json!({ "session": session, "line": "/fruit" }))
}

/// Waits until the panel `fruit` says that, or with null until it is gone.
fn await_panel(sdk: &mut Sdk, text: Value) -> Value {
    let find = |message: &Value| {
        let panels = message["params"]["panels"].as_array()?;
        Some(panels.iter().find(|it| it["name"] == "fruit").cloned().unwrap_or_default())
    };
    let message = sdk.wait(|it| find(it).is_some_and(|panel| panel["lines"][0][0]["text"] == text));
    sdk.unread.retain(|it| it["method"] != "panels");
    find(&message).unwrap()
}

#[test]
fn a_client_that_asks_for_nothing_new_gets_a_plain_question() {
    let (_world, mut sdk, session) = start();
    let command = run_fruit(&mut sdk, &session);
    let question = sdk.hear("question");
    assert_eq!(question["choices"], json!(["apple", "pear (ripe)", "plum"]));
    sdk.call("question/answer", json!({ "id": question["id"], "text": "pear (ripe)" }));
    sdk.result(command);
    assert_eq!(sdk.hear("output")["text"], "pear");
    for message in &sdk.unread {
        assert!(message["method"] == "event" || message["method"] == "settled", "{message}");
    }
}

#[test]
fn a_picker_previews_and_outlasts_wrong_answers() {
    let (_world, mut sdk, session) = start();
    sdk.call("pick/enable", json!({}));
    run_fruit(&mut sdk, &session);
    let pick = sdk.hear("pick");
    let id = &pick["id"];
    assert_eq!(pick["selected"], 1);
    assert_eq!(pick["items"][1], json!({ "label": "pear", "detail": "ripe" }));

    let preview =
        |position| json!({ "session": session, "id": id, "position": position, "width": 50 });
    assert_eq!(sdk.call("pick/preview", preview(2))[0][0]["text"], "plum in 50");
    has(sdk.refusal("pick/preview", preview(3)).to_string(), "no position 3");
    for positions in [json!([]), json!([3]), json!([0, 1])] {
        let refusal = sdk.refusal("pick/answer", json!({ "id": id, "positions": positions }));
        assert_eq!(refusal["data"]["kind"], "invalid");
    }
    sdk.call("pick/answer", json!({ "id": id, "positions": [2] }));
    assert_eq!(sdk.hear("output")["text"], "plum");
    assert_eq!(sdk.refusal("pick/preview", preview(0))["data"]["kind"], "gone");
}

#[test]
fn a_picker_is_withdrawn_when_its_command_is_stopped() {
    let (_world, mut sdk, session) = start();
    sdk.call("pick/enable", json!({}));
    run_fruit(&mut sdk, &session);
    let pick = sdk.hear("pick");
    sdk.call("session/cancel", json!({ "session": session }));
    assert_eq!(sdk.hear("settled")["id"], pick["id"]);
}

#[test]
fn panels_follow_their_plugin_and_the_width_beside_a_broken_one() {
    let (_world, mut sdk, session) = start();
    sdk.call("panel/watch", json!({ "session": session, "width": 60 }));
    let panel = await_panel(&mut sdk, json!("nothing in 60"));
    assert_eq!(panel["place"], "below");
    assert_eq!(panel["lines"][0][0]["style"], "accent");
    has(sdk.hear("notice").to_string(), "no lines today");

    run_fruit(&mut sdk, &session);
    let question = sdk.hear("question");
    sdk.call("question/answer", json!({ "id": question["id"] }));
    await_panel(&mut sdk, json!("declined in 60"));
    sdk.call("panel/watch", json!({ "session": session, "width": 40 }));
    await_panel(&mut sdk, json!("declined in 40"));
    assert!(sdk.unread.iter().all(|it| it["method"] != "notice"), "{:?}", sdk.unread);

    sdk.call("plugin/disable", json!({ "id": "fruit" }));
    await_panel(&mut sdk, Value::Null);
}
