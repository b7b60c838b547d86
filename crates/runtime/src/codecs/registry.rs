//! Finding codecs and error handlers by name. The `encodings` package is imported only when a codec is first sought.

use super::handlers;
use crate::prelude::*;
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};

#[derive(Default)]
struct Registry {
    has_imported_encodings: Cell<bool>,
    checks_names_early: Cell<bool>,
    searchers: RefCell<Vec<Value>>,
    found: OnceCell<Ref<Dict>>,
    handlers: OnceCell<Ref<Dict>>,
}

/// Whether the names given to `encode` and `decode` are checked even if they are not needed, as in development mode.
pub fn checks_names_early(vm: &Vm) -> &Cell<bool> {
    &vm.state::<Registry>().checks_names_early
}

fn with_encodings(vm: &Vm) -> PyResult<&Registry> {
    let registry = vm.state::<Registry>();
    // Another thread may be part of the way through the import, and importing again waits for it.
    if !registry.has_imported_encodings.get() {
        vm.import_put_off(name!(vm, "encodings"))?;
        registry.has_imported_encodings.set(!registry.searchers.borrow().is_empty());
    }
    Ok(registry)
}

pub fn register(vm: &Vm, searcher: &Value) -> PyResult<()> {
    if !vm.is_callable(searcher) {
        raise!(vm, TypeError, "argument must be callable");
    }
    with_encodings(vm)?.searchers.borrow_mut().push(searcher.clone());
    Ok(())
}

pub fn unregister(vm: &Vm, searcher: &Value) {
    let registry = vm.state::<Registry>();
    let position = registry.searchers.borrow().iter().position(|other| other.same_word(searcher));
    if let Some(position) = position {
        registry.searchers.borrow_mut().remove(position);
        registry.found.get().inspect(|found| found.clear());
    }
}

/// The name in lower case, with an underscore for each run of punctuation inside it.
fn normalized(name: &str) -> SmallVec<[u8; 32]> {
    let (mut letters, mut is_apart) = (SmallVec::new(), false);
    for byte in name.bytes() {
        let is_kept = byte.is_ascii_alphanumeric() || byte == b'.';
        if is_kept {
            if is_apart && !letters.is_empty() {
                letters.push(b'_');
            }
            letters.push(byte.to_ascii_lowercase());
        }
        is_apart = !is_kept;
    }
    letters
}

/// The `CodecInfo` of an encoding.
pub fn lookup(vm: &Vm, encoding: &str) -> PyResult<Ref<Tuple>> {
    let registry = with_encodings(vm)?;
    let name = Str::from_text(vm, Text::Latin1(&normalized(encoding)))?;
    let found = registry.found.get_or_init(|| Dict::new(vm));
    if let Some(Ok(info)) = found.get_str(&name).map(Value::into_ref) {
        return Ok(info);
    }
    let searchers = registry.searchers.borrow().clone();
    for searcher in searchers {
        let Some(info) = vm.call(&searcher, &[name.to_value()])?.unless_none() else { continue };
        let Some(info) = info.into_ref::<Tuple>().ok().filter(|info| info.len() == 4) else {
            raise!(vm, TypeError, "codec search functions must return 4-tuples");
        };
        return found.set(vm, name.into(), info.to_value()).map(|()| info);
    }
    raise!(vm, LookupError, "unknown encoding: {encoding}")
}

fn lookup_checked(vm: &Vm, encoding: &str, advice: &str) -> PyResult<Ref<Tuple>> {
    let info = lookup(vm, encoding)?;
    match vm.getattr_opt(info.as_value(), name!(vm, "_is_text_encoding"))? {
        Some(is_text) if !vm.is_true(&is_text)? => {
            raise!(vm, LookupError, "'{encoding}' is not a text encoding{advice}")
        }
        _ => Ok(info),
    }
}

/// Like [`lookup`], for a codec that must convert between `str` and `bytes`.
pub fn lookup_text_encoding(vm: &Vm, encoding: &str) -> PyResult<Ref<Tuple>> {
    lookup_checked(vm, encoding, "")
}

pub(super) fn convert_text(vm: &Vm, conversion: Conversion, input: &Value, encoding: &str, errors: &str) -> PyResult {
    let advice = match conversion {
        Conversion::Decode => "; use codecs.decode() to handle arbitrary codecs",
        _ => "; use codecs.encode() to handle arbitrary codecs",
    };
    let info = lookup_checked(vm, encoding, advice)?;
    apply(vm, &info, conversion, input, encoding, Some(errors).filter(|&errors| errors != "strict"))
}

/// Calls the encoder or the decoder in a `CodecInfo`.
pub fn apply(
    vm: &Vm,
    info: &Tuple,
    conversion: Conversion,
    input: &Value,
    encoding: &str,
    errors: Option<&str>,
) -> PyResult {
    let is_decoding = conversion == Conversion::Decode;
    let arguments = [input.clone(), errors.into_value(vm)];
    let result =
        vm.call(&info[usize::from(is_decoding)], &arguments[..1 + usize::from(errors.is_some())]).map_err(|error| {
            error.with_note(
                vm,
                &format!("{} with '{encoding}' codec failed", if is_decoding { "decoding" } else { "encoding" }),
            )
        })?;
    match result.downcast::<Tuple>().map(|pair| &pair[..]) {
        Some([output, _]) => Ok(output.clone()),
        _ if is_decoding => raise!(vm, TypeError, "decoder must return a tuple (object,integer)"),
        _ => raise!(vm, TypeError, "encoder must return a tuple (object, integer)"),
    }
}

fn error_handlers(vm: &Vm) -> &Dict {
    vm.state::<Registry>().handlers.get_or_init(|| {
        let table = Dict::new(vm);
        handlers::built_in().for_each(|(name, function)| {
            table.define(vm, name, crate::native::NativeFunction::new(vm, function, Value::none(), None));
        });
        table
    })
}

pub fn lookup_error(vm: &Vm, name: &str) -> PyResult {
    error_handlers(vm)
        .get_str(&vm.intern(name))
        .ok_or_else(|| error!(vm, LookupError, "unknown error handler name '{name}'"))
}

pub fn register_error(vm: &Vm, name: &str, handler: &Value) -> PyResult<()> {
    if !vm.is_callable(handler) {
        raise!(vm, TypeError, "handler must be callable");
    }
    error_handlers(vm).set(vm, vm.intern(name).into(), handler.clone())
}

/// Says whether there was such a handler.
pub fn unregister_error(vm: &Vm, name: &str) -> PyResult<bool> {
    if handlers::built_in().any(|(built_in, _)| built_in == name) {
        raise!(vm, ValueError, "cannot un-register built-in error handler '{name}'");
    }
    Ok(error_handlers(vm).remove(vm, &name.into_value(vm))?.is_some())
}
