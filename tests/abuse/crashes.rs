//! Kills and a full disk, while the agent edits a file over and over.

use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

use crate::support::*;

fn padding() -> String {
    "A line that no edit may touch.\n".repeat(10_000)
}

/// Reads the file after each prompt but "stop", and then adds numbered lines to it without end.
fn editor() -> Model {
    let mut number = 0;
    Model::answering(move |body| {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        number += 1;
        match (last["role"] == "user", last["content"] == "stop") {
            (_, true) => say("Stopped."),
            (true, _) => call("read", json!({ "path": "big.txt", "limit": 1 })),
            _ => call(
                "edit",
                json!({ "path": "big.txt", "old": "<end>", "new": format!("added {number}\n<end>") }),
            ),
        }
    })
}

/// Checks that the file is whole, and that what `--json` told of is there and in the log. Returns the edits.
#[track_caller]
fn nothing_is_lost(printed: &str, file: &str, log: &str) -> usize {
    let added = file
        .strip_prefix(&padding())
        .and_then(|rest| rest.strip_suffix("<end>"))
        .expect("a torn file");
    assert!(
        added
            .lines()
            .all(|line| line.strip_prefix("added ").is_some_and(|it| it.parse::<u64>().is_ok()))
    );
    let (mut line, mut edits) = (String::new(), 0);
    for event in printed.lines().flat_map(str::parse::<Value>) {
        match (event["type"].as_str().unwrap(), event["name"] == "edit") {
            ("turn_start", _) => has(log, &event["text"].to_string()),
            ("tool_call", true) => {
                line = event["args"]["new"].as_str().unwrap().replace("\n<end>", "");
                has(log, &format!("{line}\\\\n<end>"));
            }
            ("tool_result", true) if event["error"] == false => {
                has(added, &format!("{line}\n"));
                has(log, event["data"]["hash"].as_str().unwrap());
                edits += 1;
            }
            _ => {}
        }
    }
    edits
}

#[test]
fn a_session_that_is_killed_at_any_moment_resumes_with_all_that_was_acknowledged() {
    const PER_SESSION: usize = 20;
    let (model, mut rng, mut edits) = (editor(), fuzz::rng(), 0);
    for _ in 0..fuzz::rounds(20, 1000) / PER_SESSION {
        let world = World::with(&model);
        world.write("big.txt", padding() + "<end>");
        world.run(&["-p", "stop"]).ok();
        let log = world.log();
        for round in 0..PER_SESSION {
            let mut child = world.spawn(&["-p", &format!("round {round}"), "--json", "--continue"]);
            let mut lines =
                BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
            // Counting events first spreads the kills over the turn, however slow the machine is.
            let mut printed: Vec<String> = lines.by_ref().take(rng.usize(..30)).collect();
            std::thread::sleep(Duration::from_micros(rng.u64(..8000)));
            child.kill().unwrap();
            printed.extend(lines);
            let run = Run::of(child.wait_with_output().unwrap());
            assert_eq!(run.code, -1, "{}", run.err);
            edits +=
                nothing_is_lost(&printed.join("\n"), &world.read("big.txt"), &world.read(&log));
        }
        assert_eq!(world.run(&["-p", "stop", "--continue"]).ok(), "Stopped.\n");
        let mut numbers: Vec<String> =
            world.read("big.txt").lines().skip(10_000).map(str::to_owned).collect();
        let written = numbers.len();
        numbers.dedup();
        assert_eq!(numbers.len(), written, "an unfinished call was run again");
    }
    println!("{edits} acknowledged edits");
    assert!(edits > 0);
}

#[test]
fn a_full_disk_stops_the_turn_and_tears_nothing() {
    let (model, mut rng) = (editor(), fuzz::rng());
    for _ in 0..fuzz::rounds(3, 50) {
        let mut world = World::with(&model);
        world.set("WRENCH", env!("CARGO_BIN_EXE_wrench")).set("WRENCH_HOME", "../home");
        // An edit needs room for a second copy of the file, so some rounds fail there, and some in the log.
        let free = rng.usize(..4) * 110_000 + rng.usize(..30_000);
        world.write("big.txt", padding() + "<end>");
        world.write(
            "script",
            format!(
                r#"out=$PWD; mkdir disk; mount -t tmpfs -o size=4m none disk
                mkdir disk/work; cp big.txt disk/work; cd disk/work
                "$WRENCH" -p stop > /dev/null
                head -c {free} /dev/zero > ../spare; cat /dev/zero > ../filler 2> /dev/null || rm ../spare
                "$WRENCH" -p go --json --continue > "$out/events" 2> "$out/errors" || echo $? > "$out/status"
                rm ../filler
                "$WRENCH" -p stop --continue
                cp big.txt "$out"; cat ../home/sessions/*.jsonl > "$out/log"; ls -A"#
            ),
        );
        assert_eq!(world.sh("unshare --map-root-user --mount sh -e script"), "Stopped.\nbig.txt\n");
        assert_eq!(world.read("status"), "1\n");
        has(world.read("errors"), "No space left");
        nothing_is_lost(&world.read("events"), &world.read("big.txt"), &world.read("log"));
    }
}
