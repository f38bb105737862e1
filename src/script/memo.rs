//! mlua compiles the same `require` for every new VM, which is a quarter of making one. Where the build script
//! could ask for it, the linker sends mlua's calls of the compiler here, and that source is compiled once.

use std::{
    ffi::{c_char, c_void},
    slice,
    sync::OnceLock,
};

type Compile =
    unsafe extern "C-unwind" fn(*const c_char, usize, *mut c_void, *mut usize) -> *mut c_char;

/// The first source that was compiled, and its bytecode. No plugin is compiled before a VM has been made.
static FIRST: OnceLock<(Vec<u8>, Vec<u8>)> = OnceLock::new();

#[used]
static KEPT: Compile = __wrap_luau_compile;

unsafe extern "C-unwind" {
    fn __real_luau_compile(
        source: *const c_char,
        size: usize,
        options: *mut c_void,
        length: *mut usize,
    ) -> *mut c_char;
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __wrap_luau_compile(
    source: *const c_char,
    size: usize,
    options: *mut c_void,
    length: *mut usize,
) -> *mut c_char {
    // SAFETY: as Luau does, this takes `size` bytes, and returns null or `length` bytes from `malloc`.
    unsafe {
        let text = slice::from_raw_parts(source.cast::<u8>(), size);
        let Some((_, bytecode)) = FIRST.get().filter(|(known, _)| known == text) else {
            let made = __real_luau_compile(source, size, options, length);
            if !made.is_null() {
                FIRST.get_or_init(|| {
                    (text.to_vec(), slice::from_raw_parts(made.cast(), *length).to_vec())
                });
            }
            return made;
        };
        let copy = libc::malloc(bytecode.len()).cast::<c_char>();
        if !copy.is_null() {
            copy.copy_from_nonoverlapping(bytecode.as_ptr().cast(), bytecode.len());
            *length = bytecode.len();
        }
        copy
    }
}
