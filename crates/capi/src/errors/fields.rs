//! The fields of exceptions.

use super::as_exception;
use crate::boundary::*;
use crate::c_data::sized;

fn fault<'a>(vm: &Vm, exception: &'a Value, conversion: Conversion) -> PyResult<UnicodeFault<'a>> {
    UnicodeFault::of(exception).filter(|fault| fault.conversion == conversion).ok_or_else(|| {
        let kind = ["Encode", "Decode", "Translate"][conversion as usize];
        error!(vm, TypeError, "expecting a Unicode{kind}Error object, got {}", exception.type_name())
    })
}

fn text_field(vm: &Vm, field: &Field<Option<Value>>, name: &str) -> PyResult {
    match field.get() {
        Some(text) if text.is_a::<Str>() => Ok(text),
        Some(_) => raise!(vm, TypeError, "UnicodeError '{name}' attribute must be a string"),
        None => raise!(vm, TypeError, "UnicodeError '{name}' attribute is not set"),
    }
}

fn bounds(vm: &Vm, fault: UnicodeFault) -> PyResult<(usize, usize)> {
    Ok(fault.bounds(fault.input(vm)?.as_text().unwrap_or_default().len()))
}

macro_rules! unicode_errors {
    ($(
        $kind:ident: $object:ident $start:ident $set_start:ident $end:ident $set_end:ident
        $reason:ident $set_reason:ident;
    )*) => {
        c_api! { vm => $(
            fn $object(exception: Arg) -> Value { fault(vm, &exception, Conversion::$kind)?.input(vm) }

            fn $start(exception: Arg, start: *mut usize) -> () {
                bounds(vm, fault(vm, &exception, Conversion::$kind)?).map(|bounds| start.write(bounds.0))
            }

            fn $set_start(exception: Arg, start: isize) -> () {
                fault(vm, &exception, Conversion::$kind).map(|fault| fault.start.set(start))
            }

            fn $end(exception: Arg, end: *mut usize) -> () {
                bounds(vm, fault(vm, &exception, Conversion::$kind)?).map(|bounds| end.write(bounds.1))
            }

            fn $set_end(exception: Arg, end: isize) -> () {
                fault(vm, &exception, Conversion::$kind).map(|fault| fault.end.set(end))
            }

            fn $reason(exception: Arg) -> Value {
                text_field(vm, fault(vm, &exception, Conversion::$kind)?.reason, "reason")
            }

            fn $set_reason(exception: Arg, reason: Utf8) -> () {
                fault(vm, &exception, Conversion::$kind).map(|fault| fault.reason.set(Some(reason.into_value(vm))))
            }
        )* }
    };
}

unicode_errors! {
    Encode: PyUnicodeEncodeError_GetObject PyUnicodeEncodeError_GetStart PyUnicodeEncodeError_SetStart
        PyUnicodeEncodeError_GetEnd PyUnicodeEncodeError_SetEnd
        PyUnicodeEncodeError_GetReason PyUnicodeEncodeError_SetReason;
    Decode: PyUnicodeDecodeError_GetObject PyUnicodeDecodeError_GetStart PyUnicodeDecodeError_SetStart
        PyUnicodeDecodeError_GetEnd PyUnicodeDecodeError_SetEnd
        PyUnicodeDecodeError_GetReason PyUnicodeDecodeError_SetReason;
    Translate: PyUnicodeTranslateError_GetObject PyUnicodeTranslateError_GetStart PyUnicodeTranslateError_SetStart
        PyUnicodeTranslateError_GetEnd PyUnicodeTranslateError_SetEnd
        PyUnicodeTranslateError_GetReason PyUnicodeTranslateError_SetReason;
}

c_api! { vm =>
    fn PyException_GetArgs(exception: Of<BaseException>) -> Ref<Tuple> { Ok(exception.arguments(vm)) }
    fn PyException_GetTraceback(exception: Of<BaseException>) -> Option<Value> { Ok(exception.traceback.get()) }

    fn PyException_GetContext(exception: Of<BaseException>) -> Option<Value> {
        Ok(exception.context.get().map(Value::from))
    }

    fn PyException_GetCause(exception: Of<BaseException>) -> Option<Value> {
        Ok(exception.cause.get().map(Value::from))
    }

    fn PyException_SetTraceback(exception: Of<BaseException>, traceback: Option<Arg>) -> () {
        match traceback.as_deref().filter(|traceback| !traceback.is_none()) {
            Some(other) if !other.is_a::<krait_interp::Traceback>() => {
                raise!(vm, TypeError, "__traceback__ must be a traceback or None")
            }
            traceback => exception.traceback.set(traceback.cloned()),
        }
        Ok(())
    }

    fn PyException_SetContext(exception: Of<BaseException>, context: Option<Value>) -> () {
        exception.context.set(as_exception(context));
        Ok(())
    }

    fn PyException_SetCause(exception: Of<BaseException>, cause: Option<Value>) -> () {
        exception.cause.set(as_exception(cause));
        exception.suppress_context.set(true);
        Ok(())
    }

    fn PyException_SetArgs(exception: Of<BaseException>, arguments: Of<Tuple>) -> () {
        exception.args.set(Some(arguments.to_ref()));
        Ok(())
    }

    fn PyUnicodeEncodeError_GetEncoding(exception: Arg) -> Value {
        text_field(vm, fault(vm, &exception, Conversion::Encode)?.encoding, "encoding")
    }

    fn PyUnicodeDecodeError_GetEncoding(exception: Arg) -> Value {
        text_field(vm, fault(vm, &exception, Conversion::Decode)?.encoding, "encoding")
    }

    fn PyUnicodeDecodeError_Create(
        encoding: Utf8,
        input: *const u8,
        length: isize,
        start: isize,
        end: isize,
        reason: Utf8,
    ) -> Value {
        let arguments = (encoding, vm.new_bytes(sized(vm, input, length)?)?, start, end, reason).into_value(vm);
        vm.call(&UnicodeDecodeError::class().as_value(), arguments.cast::<Tuple>())
    }

    fn PyUnstable_Exc_PrepReraiseStar(original: Arg, raised: Arg) -> Value {
        let Some(exception) = original.downcast::<BaseException>() else {
            raise!(vm, TypeError, "orig must be an exception instance");
        };
        let list = raised.downcast::<List>().ok_or_else(|| error!(vm, TypeError, "excs must be a list"))?;
        if let Some(index) = list.iter().position(|item| !item.is_none() && !item.is_a::<BaseException>()) {
            raise!(vm, TypeError, "item {index} of excs is not an exception");
        } else if exception.traceback.is_none() {
            raise!(vm, ValueError, "orig must be a raised exception");
        }
        prepare_reraise_star(vm, &original, &raised)
    }
}
