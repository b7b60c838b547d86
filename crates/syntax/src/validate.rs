//! Checks the rules of the grammar that the types of the tree do not enforce.

use crate::{Error, ErrorKind, Result};

pub(crate) fn check_name(name: &str) -> Result<()> {
    match name {
        "None" | "True" | "False" => {
            Err(Error::new(ErrorKind::Value, format!("identifier field can't represent '{name}' constant")))
        }
        _ => Ok(()),
    }
}
