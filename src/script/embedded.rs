//! The files that build.rs puts into the binary.

pub(super) struct File {
    pub path: &'static str,
    pub text: &'static [u8],
    /// Empty where there is none.
    pub bytecode: &'static [u8],
}

/// Sorted by path.
pub(super) static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

pub(super) fn file(path: &str) -> Option<&'static File> {
    FILES.binary_search_by_key(&path, |file| file.path).ok().map(|index| &FILES[index])
}

/// The bytecode that the build made from exactly this text, wherever the text was read from.
pub(super) fn bytecode(text: &[u8]) -> Option<&'static [u8]> {
    let file = FILES.iter().find(|file| !file.bytecode.is_empty() && file.text == text)?;
    Some(file.bytecode)
}
