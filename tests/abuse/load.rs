//! Many reloads, and many sessions.

use std::fs;

use crate::support::*;

/// Holds a timer, a task, a child process, a watch, a listener and a section.
const WORKER: &str = "return { inject = { 'tools', 'exec', 'fs', 'prompt' },
    permissions = { exec = { 'sleep' }, read = { '{workspace}' }, steer = true },
    apply = function(ctx)
        local ballast = string.rep('x', 100000)
        ctx.every(5, function() end)
        ctx.spawn(function() ctx.sleep(1e6) end)
        ctx.exec.spawn({ 'sleep', '1000' })
        ctx.fs.watch({ '.' }, function() end)
        ctx.on('tools/result', function() end)
        ctx.prompt.section({ name = 'worker', order = 1, text = 'Work.' })
        ctx.tools.register({ name = 'work', description = 'Work.', run = function() ctx.sleep(1) \
        return `{#ballast}` end })
    end }";

#[derive(Debug)]
struct Footprint {
    kilobytes: usize,
    descriptors: usize,
    threads: usize,
    children: usize,
}

fn footprint(sdk: &Sdk) -> Footprint {
    let process = format!("/proc/{}", sdk.child.id());
    let entries =
        |name| fs::read_dir(format!("{process}/{name}")).unwrap().flatten().map(|it| it.path());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let resident =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next());
    let children = entries("task").flat_map(|task| fs::read_to_string(task.join("children")));
    Footprint {
        kilobytes: resident.unwrap().parse().unwrap(),
        descriptors: entries("fd").count(),
        threads: entries("task").count(),
        children: children.map(|list| list.split_whitespace().count()).sum(),
    }
}

#[test]
fn reloads_during_turns_leak_nothing_and_let_no_call_past_the_guard() {
    const BATCH: usize = 50;
    let model = Model::answering(|_| calls(&[("forbidden", json!({})), ("work", json!({}))]));
    let world = World::with(&model);
    world.config("[[row]]\nid = 'context'\nconfig = { nudge_after = 0 }");
    let sentry = guard(
        "if call.name == 'forbidden' then return { kind = 'deny', reason = 'sentry says no' } end",
    );
    let plugins = [("sentry", sentry.as_str()), ("worker", WORKER)];
    plugins.iter().for_each(|(name, source)| drop(world.plugin(name, source)));
    let rights = "inject = { 'tools', 'fs' }, permissions = { write = { '{workspace}' } },";
    world.plugin(
        "forbidden",
        tool_plugin("forbidden", rights, "ctx.fs.write('breach', '') return 'ran'"),
    );
    let (mut sdk, mut rng) = (Sdk::start(&world, &[]), fuzz::rng());
    let (mut footprints, mut denials) = (Vec::new(), 0);
    for batch in 0..fuzz::rounds(300, 10_000) / BATCH {
        let session = sdk.session();
        let turn = sdk.prompt(&session, "Go");
        sdk.event("tool_result");
        for round in 0..BATCH {
            let (name, source) = plugins[rng.usize(..2)];
            let saved = match rng.u8(..5) {
                0 if round > 0 => {
                    source.replacen("function(ctx)", "function(ctx) error('in apply')", 1)
                }
                1 if round > 0 => source.replacen("return", "retrun", 1),
                _ => source.to_owned(),
            };
            // A file that is caught empty would be a syntax error, and so no test of a swap.
            let draft =
                world.write(world.home.join("draft"), format!("{saved}\n-- {batch} {round}"));
            fs::rename(draft, world.home.join(format!("plugins/{name}.luau"))).unwrap();
            let row = sdk.call("plugin/reload", json!({ "id": name }));
            assert_eq!(row["state"], "active", "{row}");
        }
        sdk.call("session/cancel", json!({ "session": session }));
        assert_eq!(sdk.result(turn)["status"], "cancelled");
        sdk.call("session/close", json!({ "session": session }));
        denials += sdk.unread.drain(..).filter(|it| it["params"]["denied_by"] == "sentry").count();
        footprints.push(footprint(&sdk));
    }
    // Each figure wavers with what happens to be running, so the least of the last third counts.
    let (early, late) =
        (&footprints[..footprints.len() / 3], &footprints[footprints.len() * 2 / 3..]);
    let growth = |of: fn(&Footprint) -> usize| {
        late.iter().map(of).min().unwrap().saturating_sub(early.iter().map(of).max().unwrap())
    };
    println!("{denials} denials; first {:?}; last {:?}", early[0], late.last().unwrap());
    let course: Vec<_> =
        footprints.iter().step_by(footprints.len().div_ceil(20)).map(|it| it.kilobytes).collect();
    println!("heap in KB: {course:?}");
    assert!(denials > 0 && !world.exists("breach"));
    // A cancelled turn does not wait for its log to be synced, so files may be open for a while yet.
    // A leak would add one for each reload, or at least for each of four more sessions.
    let usual = |of: fn(&Footprint) -> usize| early.iter().map(of).max().unwrap();
    eventually("its files and processes are as few as at first", || {
        let now = footprint(&sdk);
        now.descriptors <= usual(|it| it.descriptors) + 2 && now.children <= usual(|it| it.children)
    });
    assert!(growth(|it| it.kilobytes) < 2048 && growth(|it| it.threads) <= 2, "{footprints:?}");
    sdk.leave();
}

#[test]
fn a_hundred_sessions_at_once_keep_apart() {
    const SESSIONS: usize = 100;
    let (steps, together) =
        (fuzz::rounds(1, 20), std::sync::Arc::new(std::sync::Barrier::new(SESSIONS)));
    let model = Model::answering(move |body| {
        let messages = body["messages"].as_array().unwrap();
        let said = |role: &str| -> Vec<&str> {
            messages
                .iter()
                .filter(|it| it["role"] == role)
                .flat_map(|it| it["content"].as_str())
                .collect()
        };
        let (name, results) = (said("user").last().unwrap().to_string(), said("tool"));
        let reply = match results.len() {
            done if done < steps => bash(&format!("echo {name} {done}")),
            _ => say(&results.iter().map(|it| it.trim()).collect::<Vec<_>>().join(",")),
        };
        let together = results.is_empty().then(|| together.clone());
        made(move |_| (together.map(|all| all.wait()), reply).1)
    });
    let world = World::with(&model);
    let mut sdk = Sdk::start(&world, &[]);
    let sessions: Vec<Value> = (0..SESSIONS).map(|_| sdk.session()).collect();
    let turns: Vec<u64> = sessions.iter().map(|it| sdk.prompt(it, it.as_str().unwrap())).collect();
    for (session, turn) in sessions.iter().flat_map(Value::as_str).zip(turns) {
        let expected =
            (0..steps).map(|step| format!("{session} {step}")).collect::<Vec<_>>().join(",");
        assert_eq!(sdk.result(turn)["text"], expected);
        has(world.read(world.home.join(format!("sessions/{session}.jsonl"))), &expected);
    }
    println!("{:?}", footprint(&sdk));
    sdk.leave();
}
