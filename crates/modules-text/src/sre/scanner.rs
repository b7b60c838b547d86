//! Searches that Python code advances one match at a time.

use super::matches::Match;
use super::pattern::Pattern;
use super::search::Search;
use krait_regex::Mode;
use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use std::cell::RefCell;

/// `None` once the collector has cleared it.
type SharedSearch = RefCell<Option<Search>>;

#[inline]
fn step(vm: &Vm, search: &SharedSearch, mode: Mode) -> PyResult<Option<Ref<Match>>> {
    let Ok(mut search) = search.try_borrow_mut() else {
        raise!(vm, ValueError, "regular expression scanner already executing")
    };
    search.as_mut().map_or(Ok(None), |search| search.next_match(vm, mode))
}

#[builtin(name = "_sre.SRE_Scanner")]
pub struct Scanner {
    #[get]
    pub pattern: Ref<Pattern>,
    pub search: SharedSearch,
}

#[builtin]
impl Scanner {
    fn r#match(&self, vm: &Vm) -> PyResult<Option<Ref<Match>>> {
        step(vm, &self.search, Mode::Match)
    }

    #[name("search")]
    fn next_anywhere(&self, vm: &Vm) -> PyResult<Option<Ref<Match>>> {
        step(vm, &self.search, Mode::Search)
    }
}

#[builtin(name = "_sre.SRE_Iterator", with(ITERATOR))]
pub struct MatchIterator(pub SharedSearch);

iterator_class!(MatchIterator);

#[builtin]
impl MatchIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Match>>> {
        let found = step(vm, &self.0, Mode::Search)?;
        if found.is_none() {
            drop(self.0.take());
        }
        Ok(found)
    }
}
