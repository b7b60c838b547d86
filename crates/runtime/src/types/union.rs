//! `typing.Union`.

use crate::prelude::*;

#[builtin(name = "typing.Union", bare)]
pub struct Union {
    members: Ref<Tuple>,
}

impl Union {
    pub fn members_of(value: &Value) -> Option<Ref<Tuple>> {
        Some(value.exact::<Self>()?.members.clone())
    }
}
