//! `PyArg_Parse*`: converting a call's arguments to C values, as a format describes them.

mod binding;
mod conversion;
mod format;

use crate::boundary::*;
use crate::variadic::{VaList, variadic};
use binding::{bind, check_count, keywords_in, parameter_names};
pub use conversion::CLEANUP_SUPPORTED;
use conversion::{Parser, kind_of, parse_plain};
use format::{Format, plural};

#[inline(never)]
unsafe fn parse_positional(vm: &Vm, arguments: &[Value], format: &str, places: VaList) -> PyResult<Succeeded> {
    let (format, given) = (Format::new(format), arguments.len());
    let (fewest, most) = (format.required.unwrap_or(format.units.len()), format.units.len());
    if !(fewest..=most).contains(&given) {
        let (bound, limit) = if given < fewest { ("at least", fewest) } else { ("at most", most) };
        let (function, bound) = (format.name("function"), if fewest == most { "exactly" } else { bound });
        return Err(format
            .complain(vm, format_args!("{function} takes {bound} {limit} argument{} ({given} given)", plural(limit))));
    }
    Parser::run(vm, &format, arguments.iter().map(|value| borrowed(pointer(value))), places)
}

/// The start of what Argument Clinic describes a function's parameters with.
#[repr(C)]
pub struct _PyArg_Parser {
    format: *const c_char,
    keywords: *const *const c_char,
    fname: *const c_char,
}

c_api! { vm =>
    fn PyArg_VaParse(arguments: Of<Tuple>, format: Utf8, places: VaList) -> Succeeded {
        let mut places = places;
        let plain = parse_plain(arguments, format.as_bytes(), None, &mut places);
        plain.map_or_else(|| parse_positional(vm, arguments, format, places), |()| Ok(Succeeded))
    }

    fn _PyArg_VaParseStack(arguments: *const Ptr, count: usize, format: Utf8, places: VaList) -> Succeeded {
        parse_positional(vm, array(arguments.cast(), count), format, places)
    }

    /// Gives the arguments in the order of the parameters, with null for those that were left out.
    fn _PyArg_UnpackKeywords(
        arguments: *const Ptr,
        count: usize,
        keywords: Option<Of<Dict>>,
        keyword_names: Option<Of<Tuple>>,
        parser: *const _PyArg_Parser,
        fewest: c_int,
        most: c_int,
        required_keywords: c_int,
        takes_more: bool,
        out: *mut Ptr,
    ) -> *const Ptr {
        let (args, names) =
            (crate::calls::vector(arguments, count, keyword_names), parameter_names((*parser).keywords));
        let mut keywords = keywords_in(vm, keywords);
        keywords.extend(args.keywords().map(|(name, value)| (name.to_value(), value.raw().borrow())));
        let format = Format {
            required: Some(fewest as usize),
            positional: Some(most as usize),
            function: Option::<Utf8>::from_c(vm, (*parser).fname)?,
            ..Format::default()
        };
        let given = &args.positional()[..if takes_more { count.min(most as usize) } else { count }];
        let bound = bind(vm, &format, &names, given, &keywords)?;
        for (index, name) in names.iter().enumerate() {
            *out.add(index) = bound.get(index).and_then(Option::as_deref).map_or(null_mut(), pointer);
            if (most..most + required_keywords).contains(&(index as c_int)) && (*out.add(index)).is_null() {
                return Err(format.missing(vm, name, index));
            }
        }
        Ok(out.cast_const())
    }

    fn _PyArg_CheckPositional(name: Option<Utf8>, count: usize, fewest: usize, most: usize) -> Succeeded {
        check_count(vm, name, count, fewest, most)
    }

    fn _PyArg_BadArgument(function: Utf8, parameter: Utf8, wanted: Utf8, argument: Arg) -> () {
        raise!(vm, TypeError, "{function}() {parameter} must be {wanted}, not {}", kind_of(&argument))
    }

    fn PyArg_VaParseTupleAndKeywords(
        arguments: Of<Tuple>,
        keywords: Option<Of<Dict>>,
        format: Utf8,
        names: *const *const c_char,
        places: VaList,
    ) -> Succeeded {
        let (mut places, is_end) = (places, |name: &*const c_char| name.is_null() || **name == 0);
        let named = entries(names, is_end).count();
        if keywords.is_none()
            && named >= arguments.len()
            && names.as_ref().is_some_and(|_| (*names.add(named)).is_null())
            && parse_plain(arguments, format.as_bytes(), Some(named > arguments.len()), &mut places).is_some()
        {
            return Ok(Succeeded);
        }
        let format = Format::new(format);
        let names = parameter_names(names);
        format.check_against(vm, &names)?;
        let bound = bind(vm, &format, &names, arguments, &keywords_in(vm, keywords))?;
        format.check_length(vm, names.len(), bound.len())?;
        Parser::run(vm, &format, bound.into_iter(), places)
    }

    fn _PyArg_VaParseOne(argument: Arg, format: Utf8, places: VaList) -> Succeeded {
        Parser::run(vm, &Format::new(format), std::iter::once(Some(argument)), places)
    }

    fn _PyArg_VaUnpackTuple(
        arguments: Of<Tuple>,
        name: Option<Utf8>,
        fewest: usize,
        most: usize,
        places: VaList,
    ) -> Succeeded {
        check_count(vm, name, arguments.len(), fewest, most)?;
        let mut places = places;
        arguments.iter().for_each(|argument| places.pointer::<Ptr>().write(pointer(argument)));
        Ok(Succeeded)
    }

    fn PyArg_ValidateKeywordArguments(keywords: Of<Dict>) -> Succeeded {
        if keywords.iter().all(|(key, _)| key.is_a::<Str>()) {
            Ok(Succeeded)
        } else {
            raise!(vm, TypeError, "keywords must be strings")
        }
    }
}

variadic! {
    PyArg_Parse(2) => _PyArg_VaParseOne;
    _PyArg_ParseStack(3) => _PyArg_VaParseStack;
    PyArg_ParseTuple(2) => PyArg_VaParse;
    PyArg_ParseTupleAndKeywords(4) => PyArg_VaParseTupleAndKeywords;
    PyArg_UnpackTuple(4) => _PyArg_VaUnpackTuple;
    _PyArg_Parse_SizeT(2) => _PyArg_VaParseOne;
    _PyArg_ParseTuple_SizeT(2) => PyArg_VaParse;
    _PyArg_ParseTupleAndKeywords_SizeT(4) => PyArg_VaParseTupleAndKeywords;
}
