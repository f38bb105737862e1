//! What the first request holds, with the default settings.

use crate::support::*;

#[test]
fn the_first_message_tells_the_place_and_the_request_stays_small() {
    let model = Model::new([say("done")]);
    let mut world = World::with(&model);
    world.set("WRENCH_PLACE", "on");
    // On a loaded machine, git may be later than the usual limit.
    world.config("[[row]]\nid = 'place'\nconfig.timeout = 30000");
    world.sh("git init -qb trunk; mkdir src; touch src/a.py; git add .; git commit -qm one; touch new.txt");
    world.run(&["-p", "Fix it"]).ok();

    let messages = model.messages();
    assert_eq!(messages.len(), 2, "{messages:?}");
    let first = messages[1]["content"].as_str().unwrap();
    assert!(first.starts_with("Fix it\n\n"), "{first}");
    for part in ["Date: ", "Git branch: trunk", "?? new.txt", "src/, new.txt"] {
        has(first, part);
    }
    lacks(messages[0].to_string(), "trunk");
    let size = model.body(0).to_string().len();
    assert!(size < 8_500, "{size} bytes");
}
