//! The reader of command lines.

use fastrand::Rng;

use crate::{kernel::fuzz, shell};

pub const LINES: &[&str] = &[
    r#"A=1 git commit -m "it's $(date +%s)" && echo 'a b' | tee >(wc -l) > out.txt 2>&1; ls ~/*.rs"#,
    "for f in a b; do if [ -f $f ]; then cat <<END\n`id`\nEND\nfi; done; g() { e\\cho $'\\x41' {a,b}; }",
    "case $x in a) (cd .. || exit) & ;; esac # 漢",
];

pub fn check_line(input: &str, _: &mut Rng) {
    shell::parse(input);
    let Some(line) = shell::parse(&format!("echo {}", shell::quote(input))) else { return };
    let commands: Vec<_> = line.commands.iter().map(|it| it.words.as_slice()).collect();
    assert_eq!(
        (commands, line.writes.len()),
        (vec![["echo".to_owned(), input.to_owned()].as_slice()], 0)
    );
}

#[test]
fn a_quoted_word_is_read_back_as_that_word_or_not_at_all() {
    fuzz::each(LINES, check_line);
}

/// Rules judge what the parser finds, so bash must run nothing else.
#[test]
fn bash_runs_no_command_that_the_parser_missed() {
    // No program can be found, and a restricted shell takes no paths and writes no files.
    const HARNESS: &str = r#"command_not_found_handle() { printf '%s\0' "$1" >&3; }
        exec 3>&1 >/dev/null 2>&1; PATH=$PWD; FUNCNEST=3; set -r; eval -- "$1"; wait"#;
    let samples = [
        r#"V=1 aa -m "x $(bb) `cc`" && dd 'y' | ee <(ff); gg ${u:-$(hh)} $((1 + $(ii)))"#,
        "for v in 1; do if aa; then bb <<E\n$(cc)\nE\nfi; done; ! dd <<<$(ee) # ff\n{ gg; }",
        "case $(aa) in *) (bb || cc) & ;; esac; [[ $(dd) =~ x$(ee) ]]; w=($(ff)); g\\g \\\n hh",
    ];
    let folder = tempfile::tempdir().unwrap();
    fuzz::each(&samples, |input, _| {
        let line = shell::parse(input);
        assert!(line.is_some() || !samples.contains(&input));
        let Some(line) = line else { return };
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", HARNESS, "-", input])
            .current_dir(&folder)
            .stdin(std::process::Stdio::null());
        let ran = String::from_utf8(bash.output().unwrap().stdout).unwrap_or_default();
        let names = || line.commands.iter().filter_map(|it| Some((it.words.first()?, it.dynamic)));
        let is_open = names()
            .any(|(name, dynamic)| dynamic && name.contains(['$', '`', '*', '?', '[', '{', '(']));
        for name in ran.split_terminator('\0') {
            assert!(is_open || names().any(|(known, _)| known == name), "bash ran {name:?}");
        }
        assert!(!ran.is_empty() || !samples.contains(&input));
    });
}

#[test]
fn lines_that_the_grammar_misreads_are_not_judged() {
    let lines = [
        "a \n\\\n hidden",
        "w=(x)#; hidden",
        "w=(x)a hidden",
        "a \"`b``hidden`\"",
        "a \"x $ $ $(hidden)\"",
        "a ${u:-<(hidden)}",
        "a && \\ 'hidden'",
        "a}\\b",
        "1a=b c",
        "\u{feff}a",
        "{}",
        "[[$(a) =~ b ]]",
    ];
    lines.iter().for_each(|line| assert!(shell::parse(line).is_none(), "{line:?}"));
}

#[test]
fn everyday_lines_are_judged() {
    let lines = [
        "cd src && cargo test --all 2>&1 | tail -n 20 >out.txt",
        "git commit -m \"$(cat <<'END'\nFix it\n\nUse `x` (not y)\nEND\n)\"",
        "cat > a.txt <<END\n$HOME $(date)\nEND\n",
        "find . -name '*.rs' -exec wc -l {} + \\\n  | sort -n # by size",
        "export A=1 B=\"x y\"; for f in *.txt; do echo \"$f: ${f%.txt} $1\"; done",
        "if [ -f a ] && ! [[ $b == c* ]]; then { x; }; else (y); fi",
        "while read -r line; do echo \"a\n  b\" a\\ b; done < list; n=$((n+1)); a[0]=x; a+=(y)",
        "grep -rn 'a|b' --include=*.py . || true\n\npython3 -c 'print(1)' &>/dev/null",
        "make \\\n  CC=clang \\\n  all",
    ];
    lines.iter().for_each(|line| assert!(shell::parse(line).is_some(), "{line:?}"));
}
