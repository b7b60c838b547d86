//! `str.translate` and its tables.

use crate::prelude::*;

#[derive(Clone)]
enum Image {
    Code(u32),
    Text(Ref<Str>),
    Nothing,
}

fn image(vm: &Vm, table: &Value, code: u32) -> PyResult<Image> {
    let key = Value::small_int(code as i32);
    let found = match table.exact::<Dict>() {
        Some(table) => table.get(vm, &key)?,
        None => vm.getitem(table, &key).map(Some).or_else(Error::catch::<LookupError, _>)?,
    };
    let Some(found) = found else { return Ok(Image::Code(code)) };
    match (found.as_i64(), found.downcast::<Str>()) {
        (Some(code @ 0..0x11_0000), _) => Ok(Image::Code(code as u32)),
        (_, Some(text)) if text.len() == 1 => Ok(Image::Code(text.text().at(0))),
        (_, Some(text)) => Ok(Image::Text(text.to_ref())),
        _ if found.is_none() => Ok(Image::Nothing),
        _ if found.is_a::<Int>() => raise!(vm, ValueError, "character mapping must be in range(0x110000)"),
        _ => raise!(vm, TypeError, "character mapping must return integer, None or str"),
    }
}

const UNKNOWN: u32 = u32::MAX;
const REMOVED: u32 = u32::MAX - 1;

/// Translates the bytes at the start that are known to become single bytes, and says how many there were.
fn translate_known(bytes: &[u8], known: &[u32; 256], out: &mut TextBuf) -> usize {
    let (mut images, mut count) = ([0; 64], 0);
    for (image, &byte) in images.iter_mut().zip(bytes) {
        let Ok(code) = u8::try_from(known[usize::from(byte)]) else { break };
        (*image, count) = (code, count + 1);
    }
    out.push_latin1(&images[..count]);
    count
}

pub fn translate(vm: &Vm, mut text: Text, table: &Value) -> PyResult<Ref<Str>> {
    let (mut out, mut known) = (TextBuf::with_capacity(text.len()), [UNKNOWN; 256]);
    while let Some(code) = text.get(0) {
        if let Text::Latin1(bytes) = text
            && known[code as usize] <= 0xff
        {
            text = text.slice(translate_known(bytes, &known, &mut out)..);
            continue;
        }
        text = text.slice(1..);
        let remembered = match known.get(code as usize).copied().unwrap_or(UNKNOWN) {
            UNKNOWN => match image(vm, table, code)? {
                Image::Code(code) => code,
                Image::Nothing => REMOVED,
                Image::Text(text) => {
                    out.push_text(text.text());
                    continue;
                }
            },
            remembered => remembered,
        };
        if let Some(entry) = known.get_mut(code as usize) {
            *entry = remembered;
        }
        if remembered != REMOVED {
            out.push(remembered);
        }
    }
    Str::from_buf(vm, out)
}

pub fn table_from_dict(vm: &Vm, mapping: &Value) -> PyResult<Ref<Dict>> {
    let Some(mapping) = mapping.exact::<Dict>() else {
        raise!(vm, TypeError, "if you give only one argument to maketrans it must be a dict");
    };
    let table = Dict::new(vm);
    for (key, value) in mapping.iter() {
        let key = match key.downcast::<Str>() {
            Some(text) if text.len() == 1 => text.text().at(0).into_value(vm),
            Some(_) => raise!(vm, ValueError, "string keys in translate table must be of length 1"),
            None if key.is_a::<Int>() => key,
            None => raise!(vm, TypeError, "keys in translate table must be strings or integers"),
        };
        table.set(vm, key, value)?;
    }
    Ok(table)
}

pub fn table_from_strings(vm: &Vm, from: &Value, to: Text, removed: Text) -> PyResult<Ref<Dict>> {
    let Some(from) = from.downcast::<Str>() else {
        raise!(vm, TypeError, "first maketrans argument must be a string if there is a second argument");
    };
    if from.len() != to.len() {
        raise!(vm, ValueError, "the first two maketrans arguments must have equal length");
    }
    let table = Dict::new(vm);
    for (from, to) in from.text().chars().zip(to.chars().map(Some)).chain(removed.chars().map(|code| (code, None))) {
        table.set(vm, from.into_value(vm), to.into_value(vm))?;
    }
    Ok(table)
}
