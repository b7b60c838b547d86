//! Making, reading and searching strings.

use crate::boundary::*;
use crate::c_data::{allocated_copy, bad_argument, or_none, sized, sized_or_terminated, store};
use krait_text::search;

pub fn character(vm: &Vm, code: c_int) -> PyResult<Ref<Str>> {
    match code {
        0..=0x10_ffff => Ok(Str::from_char(vm, code as u32)),
        _ => raise!(vm, ValueError, "chr() arg not in range(0x110000)"),
    }
}

/// An array of `wchar_t` or `Py_UCS4`, with a negative length if a zero ends it.
pub unsafe fn wide_text(vm: &Vm, start: *const u32, length: isize) -> PyResult<Text<'static>> {
    let codes = sized_or_terminated(vm, start, length)?;
    match codes.iter().find(|&&code| code > char::MAX.into()) {
        Some(code) => raise!(vm, ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]"),
        None => Ok(Text::Ucs4(codes)),
    }
}

/// Calls `str`'s own method, whatever the subclass has.
fn method(vm: &Vm, text: &Obj<Str>, name: &Str, arguments: &[&Value]) -> PyResult {
    vm.call_unbound(&Str::class().lookup(vm, name).unwrap_or_default(), &text.as_value(), arguments)
}

fn find(text: &Str, part: Text, start: isize, stop: isize, direction: c_int) -> isize {
    let search = if direction > 0 { search::find } else { search::rfind };
    let found = search::window(text.text(), start, stop).and_then(|(window, at)| Some(at + search(window, part)?));
    found.map_or(-1, usize::cast_signed)
}

fn equals_utf8(vm: &Vm, text: &Str, bytes: &[u8]) -> bool {
    text.utf8(vm).is_ok_and(|text| text.as_bytes() == bytes)
}

fn codes(text: &Str) -> Vec<u32> {
    text.text().chars().collect()
}

/// The functions that take a character's position fail with -2.
pub struct Position(isize);

impl ToC for Position {
    type Raw = isize;
    const FAILURE: isize = -2;

    fn to_c(self, _: &Vm) -> isize {
        self.0
    }
}

c_api! { vm =>
    fn PyUnicode_FromKindAndData(width: c_int, start: *const u8, length: isize) -> Ref<Str> {
        Str::from_text(vm, match width {
            _ if length < 0 => raise!(vm, ValueError, "size must be positive"),
            1 => Text::Latin1(sized(vm, start, length)?),
            2 => Text::Ucs2(sized(vm, start.cast(), length)?),
            4 => wide_text(vm, start.cast(), length)?,
            _ => raise!(vm, SystemError, "invalid kind"),
        })
    }

    fn PyUnicode_FromString(text: Utf8) -> Ref<Str> { Str::from_utf8(vm, text) }
    fn PyUnicode_FromOrdinal(code: c_int) -> Ref<Str> { character(vm, code) }
    fn PyUnicode_InternFromString(text: Utf8) -> Ref<Str> { Ok(vm.intern(text)) }

    fn PyUnicode_FromWideChar(start: *const u32, length: isize) -> Ref<Str> {
        if length < -1 {
            return Err(bad_call(vm));
        }
        Str::from_text(vm, wide_text(vm, start, length)?)
    }

    fn PyUnicode_FromObject(object: Arg) -> Value {
        match object.downcast::<Str>() {
            _ if object.is_exactly::<Str>() => Ok(object.clone()),
            Some(text) => Str::from_text(vm, text.text()).map(Value::from),
            None => raise!(vm, TypeError, "Can't convert '{}' object to str implicitly", object.type_name()),
        }
    }

    fn PyUnicode_InternInPlace(place: *mut Ptr) -> () {
        *place = owned(*place)
            .map(|text| text.exact::<Str>().map(|text| vm.intern_str(text).into()).unwrap_or(text))
            .to_c(vm);
        Ok(())
    }

    fn PyUnicode_AsUTF8(text: Of<Str>) -> *const u8 { Ok(text.utf8(vm)?.as_ptr()) }

    fn PyUnicode_AsUTF8AndSize(text: Ptr, length: *mut isize) -> *const u8 {
        let encoded = Of::<Str>::from_c(vm, text).and_then(|text| text.utf8(vm));
        store(length, encoded.as_ref().map_or(-1, |text| text.len() as isize));
        Ok(encoded?.as_ptr())
    }

    fn PyUnicode_AsUCS4(text: Of<Str>, out: *mut u32, room: isize, is_terminated: bool) -> *mut u32 {
        if out.is_null() || size(vm, room)? < text.len() + usize::from(is_terminated) {
            store(if is_terminated && room > 0 { out } else { null_mut() }, 0);
            raise!(vm, SystemError, "string is longer than the buffer");
        }
        text.text().copy_to::<u32>(std::slice::from_raw_parts_mut(out, text.len()));
        store(if is_terminated { out.add(text.len()) } else { null_mut() }, 0);
        Ok(out)
    }

    fn PyUnicode_AsUCS4Copy(text: Of<Str>) -> *mut u32 { allocated_copy(vm, &codes(text)) }

    /// Without a buffer, it gives the room that one needs.
    fn PyUnicode_AsWideChar(text: Of<Str>, out: *mut u32, room: usize) -> usize {
        if out.is_null() {
            return Ok(text.len() + 1);
        }
        text.text().chars().chain([0]).take(room).enumerate().for_each(|(index, code)| out.add(index).write(code));
        Ok(text.len().min(room))
    }

    fn PyUnicode_AsWideCharString(text: Of<Str>, length: *mut usize) -> *mut u32 {
        if length.is_null() && search::find_char(text.text(), 0).is_some() {
            raise!(vm, ValueError, "embedded null character");
        }
        store(length, text.len());
        allocated_copy(vm, &codes(text))
    }

    fn PyUnicode_DATA(text: Of<Str>) -> *mut c_void { Ok(text.data().cast()) }
    fn PyUnicode_KIND(text: Of<Str>) -> c_int { Ok(text.width() as c_int) }
    fn PyUnicode_GetLength(text: Of<Str>) -> usize { Ok(text.len()) }
    fn PyUnicode_IsIdentifier(text: Of<Str>) -> bool { Ok(krait_unicode::is_identifier(text.text())) }
    fn PyUnicode_Concat(left: Of<Str>, right: Of<Str>) -> Ref<Str> { Str::concat(vm, left, right) }
    fn PyUnicode_Format(format: Of<Str>, arguments: Arg) -> Ref<Str> { Str::format_percent(vm, format, &arguments) }
    fn PyUnicode_Equal(left: Of<Str>, right: Of<Str>) -> bool { Ok(left.equals(right)) }
    fn _PyUnicode_Equal(left: Of<Str>, right: Of<Str>) -> bool { Ok(left.equals(right)) }
    fn PyUnicode_Compare(left: Of<Str>, right: Of<Str>) -> c_int { Ok(left.text().cmp(&right.text()) as c_int) }

    fn PyUnicode_EqualToUTF8(text: Of<Str>, other: &'static CStr) -> bool {
        Ok(equals_utf8(vm, text, other.to_bytes()))
    }

    fn PyUnicode_EqualToUTF8AndSize(text: Of<Str>, start: *const u8, length: isize) -> bool {
        Ok(sized(vm, start, length).is_ok_and(|bytes| equals_utf8(vm, text, bytes)))
    }

    fn PyUnicode_CompareWithASCIIString(left: Of<Str>, right: &'static CStr) -> c_int {
        Ok(left.text().cmp(&Text::Latin1(right.to_bytes())) as c_int)
    }

    fn PyUnicode_RichCompare(left: Arg, right: Arg, op: c_int) -> Value {
        let Some((left, right)) = left.downcast::<Str>().zip(right.downcast::<Str>()) else {
            return Ok(Value::not_implemented());
        };
        let op = super::comparison(vm, op)?;
        Ok(Value::bool(krait_runtime::ops::ordering(op, left.text().cmp(&right.text()))))
    }

    fn PyUnicode_Contains(text: Of<Str>, part: Arg) -> bool {
        vm.is_true(&method(vm, text, name!(vm, "__contains__"), &[&part])?)
    }

    fn PyUnicode_ReadChar(text: Of<Str>, index: usize) -> u32 {
        text.text().get(index).ok_or_else(|| error!(vm, IndexError, "string index out of range"))
    }

    fn PyUnicode_Substring(text: Of<Str>, start: isize, stop: isize) -> Ref<Str> {
        if start < 0 || stop < 0 {
            raise!(vm, IndexError, "string index out of range");
        }
        let stop = text.len().min(stop as usize);
        text.substring(vm, stop.min(start as usize)..stop)
    }

    fn PyUnicode_Find(text: Of<Str>, part: Of<Str>, start: isize, stop: isize, direction: c_int) -> Position {
        Ok(Position(find(text, part.text(), start, stop, direction)))
    }

    fn PyUnicode_FindChar(text: Of<Str>, code: u32, start: isize, stop: isize, direction: c_int) -> Position {
        let search = if direction > 0 { search::find_char } else { search::rfind_char };
        let found = search::window(text.text(), start, stop).and_then(|(window, at)| Some(at + search(window, code)?));
        Ok(Position(found.map_or(-1, usize::cast_signed)))
    }

    fn PyUnicode_Count(text: Of<Str>, part: Of<Str>, start: isize, stop: isize) -> usize {
        Ok(search::window(text.text(), start, stop).map_or(0, |(window, _)| search::count(window, part.text())))
    }

    fn PyUnicode_Tailmatch(text: Of<Str>, part: Of<Str>, start: isize, stop: isize, direction: c_int) -> isize {
        let matches = if direction > 0 { Text::ends_with } else { Text::starts_with };
        Ok(search::window(text.text(), start, stop).is_some_and(|(window, _)| matches(window, part.text())).into())
    }

    fn PyUnicode_Join(separator: Option<Of<Str>>, items: Arg) -> Ref<Str> {
        separator.unwrap_or(vm.latin1_char(b' ')).join_iterable(vm, &items)
    }

    fn PyUnicode_Split(text: Of<Str>, separator: Option<Arg>, limit: isize) -> Value {
        method(vm, text, name!(vm, "split"), &[or_none(&separator), &limit.into_value(vm)])
    }

    fn PyUnicode_RSplit(text: Of<Str>, separator: Option<Arg>, limit: isize) -> Value {
        method(vm, text, name!(vm, "rsplit"), &[or_none(&separator), &limit.into_value(vm)])
    }

    fn PyUnicode_Splitlines(text: Of<Str>, keeps_ends: bool) -> Value {
        method(vm, text, name!(vm, "splitlines"), &[&Value::bool(keeps_ends)])
    }

    fn PyUnicode_Partition(text: Of<Str>, separator: Arg) -> Value {
        method(vm, text, name!(vm, "partition"), &[&separator])
    }

    fn PyUnicode_RPartition(text: Of<Str>, separator: Arg) -> Value {
        method(vm, text, name!(vm, "rpartition"), &[&separator])
    }

    fn PyUnicode_Replace(text: Of<Str>, old: Arg, new: Arg, limit: isize) -> Value {
        method(vm, text, name!(vm, "replace"), &[&old, &new, &limit.into_value(vm)])
    }

    /// A character that the table maps to `None` is an error for the handler.
    fn PyUnicode_Translate(text: Of<Str>, table: Option<Arg>, errors: Option<Utf8>) -> Ref<Str> {
        let table = table.ok_or_else(|| bad_argument(vm))?;
        let is_unmapped = |at: usize| {
            let mapped = vm.getitem(&table, &text.text().at(at).into_value(vm)).map(Some);
            PyResult::Ok(mapped.or_else(Error::catch::<LookupError, _>)?.is_some_and(|mapped| mapped.is_none()))
        };
        let run_end = |from: usize, is_wanted: bool| {
            let mut ends = (from..text.len()).map(|at| Ok((is_unmapped(at)? != is_wanted).then_some(at)));
            PyResult::Ok(ends.find_map(Result::transpose).transpose()?.unwrap_or(text.len()))
        };
        let (mut out, mut start) = (TextBuf::new(), 0);
        while start < text.len() {
            let refused = run_end(start, false)?;
            out.push_text(
                vm.str(&method(vm, &*text.substring(vm, start..refused)?, name!(vm, "translate"), &[&table])?)?.text(),
            );
            start = run_end(refused, true)?;
            if start > refused {
                let details = (text, refused, start, "character maps to <undefined>").into_value(vm);
                let complaint = vm.call(&UnicodeTranslateError::class().as_value(), details.cast::<Tuple>())?;
                let advice =
                    vm.call(&krait_runtime::codecs::lookup_error(vm, errors.unwrap_or("strict"))?, &[complaint])?;
                let Some([replacement, resume]) = advice.downcast::<Tuple>().map(|advice| &advice[..]) else {
                    raise!(vm, TypeError, "translating error handler must return (str, int) tuple");
                };
                out.push_text(vm.convert::<&Str>(replacement)?.text());
                start = krait_runtime::types::clamp_index(vm.to_isize(resume)?, text.len());
            }
        }
        Str::from_buf(vm, out)
    }
}
