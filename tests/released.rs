//! What was written against a release keeps working. The files in `fixtures/v1/released` are never rewritten.

use crate::{lua, support::*};

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/released");

#[test]
fn the_released_examples_pass_their_tests() {
    lua::assert_tests_pass(format!("{RELEASED}/examples").as_ref());
}

#[test]
fn the_released_ledger_bundle_passes_its_tests_as_a_users_own() {
    lua::assert_tests_pass(format!("{RELEASED}/ledger").as_ref());
}

#[test]
fn the_released_sdk_client_runs_a_turn() {
    let model = Model::new([bash("touch made"), say("Made it.")]);
    let world = World::with(&model);
    let wrench = env!("CARGO_BIN_EXE_wrench");
    let client = format!("{RELEASED}/examples/sdk-client.py");
    has(world.sh(&format!("echo y | WRENCH='{wrench}' python3 '{client}' 'Make it'")), "Made it.");
    assert!(world.exists("made"));
}

#[test]
fn every_released_name_of_the_lua_api_is_still_defined() {
    let today = lua::definitions(concat!(env!("CARGO_MANIFEST_DIR"), "/lua/wrench.d.luau"));
    let released = lua::definitions(&format!("{RELEASED}/wrench.d.luau"));
    assert!(released.len() > 50);
    for (name, keys) in released {
        assert!(
            today.get(&name).is_some_and(|now| now.is_superset(&keys)),
            "{name} has lost a key"
        );
    }
}
