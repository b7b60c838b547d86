//! The operations on paths that `posixpath` leaves to native code. They look at no file.

use krait_runtime::prelude::*;

/// How many slashes make the root. POSIX gives exactly two a meaning of their own.
fn root_length(path: impl Iterator<Item = u32>) -> usize {
    match path.take(3).take_while(|&character| character == '/'.into()).count() {
        3 => 1,
        count => count,
    }
}

/// It works on any encoding in which a slash and a dot are single bytes.
fn normalise(path: &[u8]) -> Vec<u8> {
    let root = root_length(path.iter().map(|&byte| byte.into()));
    let mut normal = Vec::with_capacity(path.len());
    normal.extend_from_slice(&path[..root]);
    // What a ".." cannot remove: the root, or those that lead out of a relative path.
    let mut fixed = root;
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if normal.len() > fixed => {
                normal.truncate(normal.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash.max(fixed)));
            }
            b".." if root > 0 => {}
            _ => {
                if normal.len() > root {
                    normal.push(b'/');
                }
                normal.extend_from_slice(part);
                if part == b".." {
                    fixed = normal.len();
                }
            }
        }
    }
    if normal.is_empty() { b".".into() } else { normal }
}

#[builtin]
pub mod functions {
    /// Return a path without repeated slashes, and with "." and ".." resolved as text.
    #[signature(path)]
    fn _path_normpath(vm: &Vm, path: &Value) -> PyResult {
        let path = vm.fspath(path)?;
        let Some(text) = path.downcast::<Str>() else {
            return Ok(vm.new_bytes(&normalise(&vm.buffer(&path)?))?.into());
        };
        let normal = match text.as_ascii().map(|ascii| normalise(ascii.as_bytes())) {
            Some(normal) if normal == text.storage() && path.is_exactly::<Str>() => return Ok(path),
            Some(normal) => normal,
            None => normalise(&vm.encode(text, "utf-8", "surrogatepass")?),
        };
        vm.decode_generalised_utf8(&normal).map(Value::from)
    }

    /// Split a path into (drive, root, rest). The drive is always empty.
    #[signature(p)]
    fn _path_splitroot_ex(vm: &Vm, path: &Value) -> PyResult<(Value, Value, Value)> {
        let path = vm.fspath(path)?;
        if let Some(text) = path.downcast::<Str>().map(|text| text.text()) {
            let (root, part) =
                (root_length(text.chars()), |range| Str::from_text(vm, text.slice(range)).map(Value::from));
            return Ok((part(0..0)?, part(0..root)?, part(root..text.len())?));
        }
        let bytes = vm.buffer(&path)?;
        let (root, part) =
            (root_length(bytes.iter().map(|&byte| byte.into())), |range| vm.new_bytes(&bytes[range]).map(Value::from));
        Ok((part(0..0)?, part(0..root)?, part(root..bytes.len())?))
    }
}
