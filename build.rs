//! Embeds the shipped files, with Lua compiled to bytecode: compiling it at each start would triple start-up.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const FOLDERS: [&str; 4] = ["bundles", "examples", "lua", "web"];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut files = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        gather(Path::new(folder), &mut files)?;
    }
    files.sort();

    if cfg!(target_os = "linux") && env::var("HOST") == env::var("TARGET") {
        shorten_loading();
    }

    let mut table = String::from("&[\n");
    for (index, name) in files.iter().enumerate() {
        let is_code =
            name.ends_with(".luau") && !name.ends_with(".d.luau") && !name.starts_with("examples/");
        // A file that does not compile is embedded without bytecode, so that loading it reports the line.
        let compiled =
            is_code.then(|| mlua::chunk::Compiler::new().compile(fs::read(name).ok()?).ok());
        let bytecode = out.join(format!("{index}.bytecode"));
        fs::write(&bytecode, compiled.flatten().unwrap_or_default())?;
        let source = fs::canonicalize(name)?;
        writeln!(
            table,
            "File {{ path: {name:?}, text: include_bytes!({source:?}), bytecode: include_bytes!({bytecode:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("shipped.rs"), table + "]")?)
}

/// Where this machine allows, spares each start the shared libstdc++ and a megabyte of relocations.
fn shorten_loading() {
    let ask = |program: &str, question: &str| {
        let answer = Command::new(program).arg(question).output().map(|it| it.stdout);
        String::from_utf8_lossy(&answer.unwrap_or_default()).trim().to_owned()
    };
    let compiler = env::var("CXX").unwrap_or("c++".to_owned());
    let archive = PathBuf::from(ask(&compiler, "-print-file-name=libstdc++.a"));
    if let Some(folder) = archive.parent().filter(|_| archive.is_file()) {
        println!("cargo::rustc-link-search=native={}", folder.display());
        println!("cargo::rustc-link-lib=static:-bundle=stdc++");
    }
    let libc = ask("getconf", "GNU_LIBC_VERSION");
    if libc.strip_prefix("glibc 2.").and_then(|minor| minor.parse::<u32>().ok()) >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn gather(folder: &Path, files: &mut Vec<String>) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.to_string_lossy().into_owned();
        if path.is_dir() {
            if !path.ends_with("fixtures") {
                gather(&path, files)?;
            }
        } else if !(name.ends_with(".test.luau") && name.starts_with("bundles/")) {
            files.push(name);
        }
    }
    Ok(())
}
