//! The targets, of which `WRENCH_FUZZ` names one.

use std::{env, fs, sync::LazyLock};

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

use crate::{
    kernel::fuzz::mutate, model::fuzz as model, session::fuzz as session, shell_fuzz as shell,
    present::fuzz as present,
};

struct Target {
    samples: &'static [&'static str],
    check: fn(&str, &mut Rng),
}

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("WRENCH_FUZZ").expect("WRENCH_FUZZ names the target");
    match name.as_str() {
        "shell" => Target { samples: shell::LINES, check: shell::check_line },
        "log" => Target { samples: session::LOGS, check: session::check_log },
        "markdown" => Target { samples: present::MARKDOWN, check: present::check_markdown },
        "highlighting" => Target { samples: present::CODE, check: present::check_highlighting },
        "diffs" => Target { samples: present::DIFFS, check: present::check_diff },
        "cleaning" => Target { samples: present::ESCAPES, check: present::check_cleaning },
        "chat" => Target { samples: model::CHAT, check: model::check_chat },
        "messages" => Target { samples: model::MESSAGES, check: model::check_messages },
        "responses" => Target { samples: model::RESPONSES, check: model::check_responses },
        "think" => Target { samples: model::THINK_TAGS, check: model::check_think_tags },
        "refusal" => Target { samples: model::REFUSALS, check: model::check_refusal },
        _ => panic!("there is no target `{name}`; fuzz/run lists them"),
    }
});

/// Adds the samples to the corpus, which libFuzzer reads next.
fn write_samples() {
    let Some(corpus) = env::var_os("WRENCH_CORPUS") else { return };
    for (index, sample) in TARGET.samples.iter().enumerate() {
        let path = std::path::Path::new(&corpus).join(format!("sample-{index}"));
        fs::write(path, sample).expect("the corpus is a writable folder");
    }
}

fuzz_target!(init: write_samples(), |bytes: &[u8]| {
    let input = String::from_utf8_lossy(bytes);
    // The input alone decides the run, so that a finding can be repeated.
    let mut rng = Rng::with_seed(input.len() as u64);
    (TARGET.check)(&input, &mut rng);
});

// libFuzzer's own mutations seldom make a whole wide character or escape sequence.
fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    if rng.u8(..4) > 0 {
        return fuzzer_mutate(bytes, size, max_size);
    }
    let mut mutant = mutate(&mut rng, &bytes[..size]);
    mutant.truncate(max_size);
    bytes[..mutant.len()].copy_from_slice(&mutant);
    mutant.len()
});
