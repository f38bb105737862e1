//! A model server that splits, drops, stalls and sends nonsense.

use crate::support::*;

const STREAMS: [(&str, &str); 3] = [
    ("chat", include_str!("../fixtures/streams/chat.jsonl")),
    ("messages", include_str!("../fixtures/streams/messages.jsonl")),
    ("responses", include_str!("../fixtures/streams/responses.jsonl")),
];

fn in_pieces(rng: &mut fastrand::Rng, bytes: &[u8]) -> Reply {
    let mut rest = bytes.iter().copied();
    let piece = || {
        Some(rest.by_ref().take(rng.usize(1..40)).collect::<Vec<u8>>()).filter(|it| !it.is_empty())
    };
    Reply::Http(200, String::new(), std::iter::from_fn(piece).collect())
}

#[test]
fn no_reply_makes_a_turn_panic_or_hang_or_spoils_the_session() {
    for (protocol, lines) in STREAMS {
        let sound: String = lines.lines().map(|line| format!("data: {line}\n\n")).collect();
        let (model, mut rng) = (Model::answering(|_| status(400, "unscripted")), fuzz::rng());
        let world = World::new();
        world.write("é.txt", "found");
        world.config(&format!(
            "[[row]]\nid = 'providers'\n[row.config.rough]\nprotocol = '{protocol}'\nbase_url = '{}'\n\
             models.hasty = {{ retries = 0, idle_timeout = 50 }}\nmodels.patient = {{ retries = 0 }}",
            model.url
        ));
        let mut sdk = Sdk::start(&world, &[]);
        for _ in 0..fuzz::rounds(30, 1000) {
            let session = sdk
                .call("session/new", json!({ "model": "rough/patient", "max_steps": 1 }))["session"]
                .take();
            let cut = sound.floor_char_boundary(rng.usize(..sound.len()));
            let start = sound.split_at(cut).0;
            let http = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", sound.len());
            let (damaged, garbled) = (
                fuzz::mutate(&mut rng, sound.as_bytes()),
                fuzz::mutate(&mut rng, (http.clone() + &sound).as_bytes()),
            );
            let reply = match rng.u8(..8) {
                0 => Reply::Stall(start.to_owned()),
                1 => Reply::Raw((http + start).into()),
                2 => Reply::Raw(garbled),
                3 => Reply::Raw(std::iter::repeat_with(|| rng.u8(..)).take(cut).collect()),
                4 => Reply::Http(rng.u16(200..600), String::new(), vec![damaged]),
                _ => in_pieces(&mut rng, &damaged),
            };
            let name =
                if matches!(reply, Reply::Stall(_)) { "rough/hasty" } else { "rough/patient" };
            sdk.call("session/set", json!({ "session": session, "model": name }));
            model.add([reply]);
            let outcome = sdk.turn(&session, "First");
            assert!(outcome["status"] == "done" || outcome["error"].is_string(), "{outcome}");

            // The server refuses a history that a real one would, and a sound reply may be split anywhere.
            eventually("the request", || model.is_spent());
            sdk.call("session/set", json!({ "session": session, "model": "rough/patient" }));
            model.add([in_pieces(&mut rng, sound.as_bytes())]);
            sdk.unread.clear();
            let outcome = sdk.turn(&session, "Second");
            assert_eq!(
                (&outcome["status"], &outcome["text"]),
                (&json!("stopped"), &json!("Reading 漢字 🔧")),
                "{outcome}"
            );
            assert_eq!(sdk.event("tool_result")["text"].as_str().unwrap().trim(), "1|found");
            sdk.call("session/close", json!({ "session": session }));
        }
        sdk.leave();
    }
}
