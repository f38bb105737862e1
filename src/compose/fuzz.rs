//! A broken patch is refused by name.

use super::patch::Patch;
use crate::kernel::fuzz;

#[test]
fn a_patch_is_read_or_refused_with_its_place() {
    let samples = [
        include_str!("../../tests/fixtures/v1/config.toml"),
        include_str!("../../bundles/create/bundle.toml"),
    ];
    fuzz::each(&samples, |input, _| {
        let fault = Patch::parse(input, "the.toml").err();
        assert!(fault.is_none_or(
            |error| !samples.contains(&input) && error.to_string().contains("the.toml")
        ));
    });
}
