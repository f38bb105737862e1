//! The reader of host rules.

use super::Hosts;
use crate::kernel::fuzz;

#[test]
fn a_host_rule_with_no_wildcard_allows_no_stranger() {
    fuzz::each(
        &["https://api.example.com:8443/v1/", "example.com", "[::1]:80", "*.example.com"],
        |input, _| {
            let allows = |hosts: Hosts| hosts.allows(&"https://stranger.test/".parse().unwrap());
            assert!(!Hosts::new(&[input.to_owned()]).is_ok_and(allows) || input.contains('*'));
        },
    );
}
