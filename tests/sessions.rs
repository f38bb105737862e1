//! The log, and resuming from it whatever happened to it.

use crate::support::*;

fn talked(model: &Model) -> World {
    model.add([bash("echo first-result"), say("first-answer"), say("second-answer")]);
    let world = World::with(model);
    world.run(&["-p", "first-question"]).ok();
    world.run(&["-p", "second-question", "--continue"]).ok();
    world
}

#[test]
fn each_request_only_appends_to_the_one_before_across_a_resume() {
    let model = Model::new([]);
    let world = talked(&model);
    for pair in model.requests().windows(2) {
        let [old, new] = [&pair[0], &pair[1]].map(|it| it.body.to_string());
        assert!(new.starts_with(old.strip_suffix("]}").unwrap()), "{old}\n{new}");
    }
    let records = world.records();
    assert_eq!(records[0]["version"], 1);
    assert_eq!(
        records.iter().filter(|it| it["type"] == "prompt" || it["type"] == "tools").count(),
        2
    );
    assert!(records.iter().enumerate().all(|(seq, it)| it["seq"] == seq));
}

#[test]
fn a_call_that_was_killed_is_closed_and_never_run_again() {
    let model = Model::new([bash("echo ran >> marker; exec sleep 600"), say("ok")]);
    let world = World::with(&model);
    let mut child = world.spawn(&["-p", "go"]);
    eventually("the command starts", || world.read("marker") == "ran\n");
    child.kill().and_then(|()| child.wait()).unwrap();
    world.run(&["-p", "well?", "--continue"]).ok();
    has(&model.results()[0], "interrupted, outcome unknown");
    assert_eq!(world.read("marker"), "ran\n");
}

#[test]
fn a_torn_tail_is_not_glued_to_the_next_record() {
    let model = Model::new([]);
    let world = talked(&model);
    let text = std::fs::read(world.log()).unwrap();
    world.write(world.log(), &text[..text.len() - 10]);
    model.add([say("third-answer"), say("ok")]);
    world.run(&["-p", "third-question", "--continue"]).ok();
    world.run(&["-p", "fourth", "--continue"]).ok();
    ["second-answer", "third-question", "third-answer"]
        .iter()
        .for_each(|part| has(json!(model.messages()).to_string(), part));
}

#[test]
fn damage_anywhere_keeps_every_message_that_is_intact() {
    let model = Model::new([]);
    let world = talked(&model);
    let (log, mut random) = (world.log(), fastrand::Rng::with_seed(7));
    let original = std::fs::read(&log).unwrap();
    let breaks: Vec<usize> = (0..original.len()).filter(|at| original[*at] == b'\n').collect();
    // One place in each record, and each line break.
    for at in breaks.iter().flat_map(|end| [end - 1 - random.usize(..40), *end]) {
        let mut damaged = original.clone();
        damaged[at] = 0;
        world.write(&log, &damaged);
        model.add([say("ok")]);
        world.run(&["-p", "again", "--continue"]).ok();
        let intact: String = String::from_utf8_lossy(&damaged)
            .lines()
            .filter(|line| {
                original[at] == b'\n'
                    || !line.contains('\0') && !line.contains(r#""type":"plugin""#)
            })
            .collect();
        let said = ["first-question", "first-answer", "second-question", "second-answer"];
        said.iter()
            .filter(|it| intact.contains(&format!("\"text\":\"{it}")))
            .for_each(|it| has(json!(model.messages()).to_string(), it));
    }
}

#[test]
fn a_session_has_one_writer() {
    let model = Model::new([]);
    let world = talked(&model);
    let _first = world.shell(&["--continue"]);
    world.run(&["-p", "hi", "--continue"]).fails(2, "open in another Wrench");
}

#[test]
fn records_of_absent_plugins_and_unknown_types_are_passed_over() {
    let model = Model::new([say("one"), say("two")]);
    let world = World::with(&model);
    let plugin = world.plugin("noter", "return { inject = { 'session' }, \
        permissions = { observe = true }, apply = function(ctx)
        ctx.on('turn/end', function(it) ctx.session.append(it.agent, 'user', { text = 'private' }) end) end }");
    world.run(&["-p", "hi"]).ok();
    std::fs::remove_file(plugin).unwrap();
    world.write(
        world.log(),
        world.read(world.log()).replace('\n', "\r\n")
            + "{\"seq\":99,\"time\":0,\"type\":\"future\"}\n",
    );
    assert_eq!(world.run(&["-p", "more", "--continue"]).err, "");
    lacks(json!(model.messages()).to_string(), "private");
    has(world.read(world.log()), r#""plugin":"noter""#);
}

#[test]
fn sessions_are_listed_searched_and_resumed_by_workspace() {
    let model = Model::new([]);
    let mut world = talked(&model);
    let listed = world.run(&["session", "list", "--json", "--search", "SECOND-ANSWER"]).json();
    assert_eq!(listed[0]["title"], "first-question");
    world.work = world.root.join("outside");
    assert_eq!(world.run(&["session", "list"]).ok(), "");
    has(
        world.run(&["session", "export", listed[0]["id"].as_str().unwrap()]).ok(),
        "## User\n\nsecond-question",
    );
    world.run(&["-p", "x", "--resume", "../config"]).fails(2, "no session");
}

#[test]
fn a_replacement_never_parts_a_call_from_its_result_and_survives_a_resume() {
    let model = Model::new([]);
    let world = talked(&model);
    world.plugin(
        "cut",
        "return { inject = { 'commands' }, permissions = { steer = true }, apply = function(ctx)
        ctx.commands.register({ name = 'cut', run = function(to, agent) agent.replace(1, tonumber(to), \
        { { role = 'user', text = 'SUMMARY' } }) end }) end }",
    );
    world.run(&["-p", "/cut 2", "--continue"]).fails(1, "part a tool call");
    world.run(&["-p", "/cut 3", "--continue"]).ok();
    model.add([say("ok")]);
    world.run(&["-p", "more", "--continue"]).ok();
    assert_eq!(
        [&model.messages()[1]["content"], &model.messages()[2]["content"]],
        ["SUMMARY", "first-answer"]
    );
}

#[test]
fn replay_shows_what_todays_plugins_change_and_runs_nothing() {
    let model = Model::new([bash("echo ran >> marker"), say("ok")]);
    let world = World::with(&model);
    world.run(&["-p", "go"]).ok();
    model.add([say("planned")]);
    world.run(&["-p", "plan", "--continue", "--mode", "plan"]).ok();
    has(world.run(&["session", "replay"]).ok(), "3 steps replayed, 0 differences");
    world.plugin("no-shell", guard("return { kind = 'deny', reason = 'no shell' }"));
    world.plugin("hello", constant("hello", "hi"));
    world.plugin(
        "rule",
        "return { inject = { 'prompt' }, permissions = { steer = true }, \
        apply = function(ctx) ctx.prompt.section({ name = 'r', order = 999, text = 'Be brief.' }) end }",
    );
    let run = world.run(&["session", "replay"]);
    ["was allowed, and is now denied by `no-shell`", "the tool `hello` is new", "+Be brief."]
        .iter()
        .for_each(|part| has(&run.out, part));
    assert_eq!((run.code, model.count(), world.read("marker").as_str()), (1, 3, "ran\n"));
}

#[test]
fn show_and_export_have_the_reasoning() {
    let pieces = [json!({ "reasoning_content": "First.\n\nThen." }), json!({ "content": "Done." })];
    let world = World::with(&Model::new([chat(&pieces, "stop")]));
    world.run(&["-p", "think"]).ok();
    let expected = "## Assistant\n\n> *Reasoning*\n>\n> First.\n>\n> Then.\n\nDone.";
    has(world.run(&["session", "show"]).ok(), expected);
    has(world.run(&["session", "export"]).ok(), expected);
    world.run(&["-p", "/export saved.md", "--continue"]).ok();
    has(world.read("saved.md"), expected);
}
