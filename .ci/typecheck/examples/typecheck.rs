//! Checks Luau files in strict mode: `typecheck DEFINITIONS FILE...`

use std::{env, error::Error, fs, process::ExitCode};

use luau_analyze::Checker;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut paths = env::args().skip(1);
    let definitions = paths.next().ok_or("usage: typecheck DEFINITIONS FILE...")?;
    let mut checker = Checker::new()?;
    checker.add_definitions(&fs::read_to_string(definitions)?)?;

    let mut status = ExitCode::SUCCESS;
    for path in paths {
        for error in checker.check(&fs::read_to_string(&path)?)?.errors() {
            println!("{path}:{}:{}: {}", error.line + 1, error.col + 1, error.message);
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
