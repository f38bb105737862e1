//! Every function of every library, on text that it does not expect.

use super::{open, rendered};
use crate::kernel::{Reply, Value, fuzz};

fn call(library: &str, name: &str, arguments: Vec<Value>) -> Option<Value> {
    let Value::Function(function) = open(library).unwrap().get(name).clone() else {
        panic!("no {name}")
    };
    let Reply::Now(outcome) = function.0.start(arguments) else { return None };
    outcome.ok()?.into_iter().next()
}

#[test]
fn each_function_returns_or_raises() {
    let samples = [
        "-12345678901234567890",
        "0xff",
        "/a/../b.txt",
        "(?<x>a+)$1",
        "2026-12-25T10:00:00Z %Y",
        "<h1>A</h1><table><tr><td><a href='x'>漢</a>",
        "[a]\nb = [1, 2.5]\n",
    ];
    let libraries = [
        "bigint", "diff", "encoding", "hash", "html", "json", "path", "regex", "shell", "text",
        "time", "toml", "yaml",
    ];
    fuzz::each(&samples, |input, rng| {
        let library = libraries[rng.usize(..libraries.len())];
        let names: crate::kernel::Fields = open(library).unwrap().decode().unwrap();
        // `to_markdown` starts the running binary, which here is the test's.
        for name in names.keys().filter(|name| *name != "to_markdown") {
            let mut any = || match rng.u8(..4) {
                0 => Value::from(
                    [0.0, -1.0, 3.0, 0.5, 1e18, f64::NAN, f64::INFINITY][rng.usize(..7)],
                ),
                1 => samples[rng.usize(..samples.len())].into(),
                _ => input.into(),
            };
            let arguments = [any(), any(), any()];
            (1..=3).for_each(|count| drop(call(library, name, arguments[..count].to_vec())));
        }
    });
}

#[test]
fn rendered_markdown_holds_no_markup_of_its_own() {
    let foreign = regex::Regex::new(
        r#"(?i)<(script|img|iframe|svg|style)|<[^>"]* on\w+=|href="\s*(javascript|data):"#,
    )
    .unwrap();
    let sample = "<script>x</script> ![a](http://x/i.png) [b](javascript:x) \
        <b onclick=x>\n\n```\"><svg>\nc\n```\n<data:x>";
    fuzz::each(&[sample], |input, _| {
        assert!(!foreign.is_match(&rendered(input)), "{}", rendered(input))
    });
}
