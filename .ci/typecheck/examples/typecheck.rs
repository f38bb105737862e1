//! Checks Luau files, and the modules that they require, in strict mode:
//! `typecheck DEFINITIONS FILE...`
//!
//! The crate `luau-analyze` builds Luau's analyzer, but its own API checks one file alone.
//! So check.cpp drives the analyzer.

use std::{
    env,
    error::Error,
    ffi::{CString, c_char},
    process::ExitCode,
};

use luau_analyze as _;

unsafe extern "C" {
    fn check_files(definitions: *const c_char, files: *const *const c_char, count: usize) -> bool;
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args = env::args().skip(1).map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let (definitions, files) = args.split_first().ok_or("usage: typecheck DEFINITIONS FILE...")?;
    let files: Vec<_> = files.iter().map(|file| file.as_ptr()).collect();
    // SAFETY: `args` owns every string, and outlives the call.
    let passed = unsafe { check_files(definitions.as_ptr(), files.as_ptr(), files.len()) };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
