//! `_sre`: the objects of the `re` module, over the matcher in `krait-regex`.

mod locale;
mod matches;
mod pattern;
mod scanner;
mod search;
mod substitute;

use krait_runtime::prelude::*;
use krait_unicode::case::{Case, simple};
use pattern::{Compiled, Pattern};
use substitute::Template;

/// The matcher behind the re module.
#[builtin(module = "_sre")]
pub mod module {
    const MAGIC: u32 = krait_regex::MAGIC;
    const CODESIZE: usize = size_of::<u32>();
    const MAXREPEAT: u32 = krait_regex::MAX_REPEAT;
    const MAXGROUPS: u32 = krait_regex::MAX_GROUPS;

    #[signature(pattern, flags, code, groups, groupindex, indexgroup)]
    fn compile(
        vm: &Vm,
        pattern: Value,
        flags: i32,
        code: &List,
        groups: usize,
        groupindex: Ref<Dict>,
        indexgroup: Ref<Tuple>,
    ) -> PyResult<Pattern> {
        let word = |word: Value| match word.as_i64().map(u32::try_from) {
            Some(Ok(word)) => Ok(word),
            _ if word.is_a::<Int>() => raise!(vm, OverflowError, "regular expression code size limit exceeded"),
            _ => raise!(vm, TypeError, "an integer is required"),
        };
        let code = code.iter().map(word).collect::<PyResult<_>>()?;
        Pattern::new(
            vm,
            pattern,
            Compiled { flags, code, groups, numbers_by_name: groupindex, names_by_number: indexgroup },
        )
    }

    /// Return a pattern that calls compile(pattern, flags) when it is first used.
    fn _compile_on_use(vm: &Vm, pattern: Value, flags: Value, compile: Value) -> PyResult<Pattern> {
        Pattern::compiled_on_use(vm, pattern, flags, compile)
    }

    /// Make the template of a substitution from a list of literals with group numbers between them.
    fn template(vm: &Vm, _pattern: &Value, items: &List) -> PyResult<Template> {
        Template::new(vm, &items.to_vec())
    }

    fn getcodesize() -> usize {
        CODESIZE
    }

    fn ascii_iscased(character: i32) -> bool {
        u8::try_from(character).is_ok_and(|byte| byte.is_ascii_alphabetic())
    }

    fn unicode_iscased(character: u32) -> bool {
        character < 0x11_0000 && [Case::Lower, Case::Upper].iter().any(|&case| simple(character, case) != character)
    }

    fn ascii_tolower(character: i32) -> i32 {
        u8::try_from(character).map_or(character, |byte| byte.to_ascii_lowercase().into())
    }

    fn unicode_tolower(character: u32) -> u32 {
        if character < 0x11_0000 { simple(character, Case::Lower) } else { character }
    }
}
