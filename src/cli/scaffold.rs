//! `wrench plugin new`.

use std::path::Path;

use crate::{
    compose::check_name,
    kernel::{Error, Result},
    script::shipped,
};

const EDITOR: &str = r#"{
  "luau-lsp.platform.type": "standard",
  "luau-lsp.sourcemap.enabled": false,
  "luau-lsp.types.definitionFiles": { "@wrench": "wrench.d.luau" }
}
"#;

pub fn new(folder: &Path) -> Result<String> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    let tool: String =
        name.chars().take(60).map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect();
    let tool = if tool.starts_with(|it: char| it.is_ascii_alphabetic()) {
        tool
    } else {
        format!("_{tool}")
    };

    let filled = |file: String| {
        let text = shipped::text(&format!("lua/template/{file}")).unwrap_or_default();
        (
            file,
            text.replace("\"TOOL\"", &format!("\"{tool}\""))
                .replace("\"NAME\"", &format!("\"{name}\"")),
        )
    };
    let types =
        ("wrench.d.luau".to_owned(), shipped::text("lua/wrench.d.luau").unwrap_or_default());
    let mut files = shipped::list("lua/template")
        .into_iter()
        .map(filled)
        .chain([types, (".vscode/settings.json".to_owned(), EDITOR.to_owned())]);
    let mut make = || {
        std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        std::fs::create_dir(folder)?;
        std::fs::create_dir(folder.join(".vscode"))?;
        files.try_for_each(|(file, text)| std::fs::write(folder.join(file), text))
    };
    make().map_err(|cause| Error::io(folder, cause))?;
    let path = crate::shell::quote(&folder.to_string_lossy());
    Ok(format!(
        "made {path}, with the tool `{tool}` in init.luau\n  \
         test it:  wrench plugin test --watch {path}\n  \
         try it:   wrench --plugin {path}"
    ))
}
