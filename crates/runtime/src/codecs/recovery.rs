//! Running a codec to the end of its input, consulting the error handler at each fault.

use super::lookup_error;
use crate::prelude::*;
use krait_text::codec::{Encoding, Fault, Handler};

/// How one run of a codec ends. The outer error is an exception that no handler sees.
pub type Outcome<T> = PyResult<Result<T, Fault>>;

type Decoder<'a> = dyn FnMut(&[u8], usize, &mut TextBuf) -> Outcome<usize> + 'a;
type Encoder<'a> = dyn FnMut(Text, usize, &mut TextBuf) -> Outcome<()> + 'a;

#[derive(Clone, Copy)]
pub struct Codec<'a> {
    /// The name that exceptions report.
    pub name: &'a str,
    pub encoding: Option<Encoding>,
    pub errors: &'a str,
}

/// The exception that describes the latest fault. One serves a whole conversion, because it holds a copy of the input.
#[derive(Default)]
struct Report(Option<Value>);

impl Report {
    fn update(
        &mut self,
        vm: &Vm,
        class: &Type,
        name: &str,
        fault: Fault,
        input: impl FnOnce() -> PyResult,
    ) -> PyResult {
        let reason = fault.reason.into_value(vm);
        if let Some(exception) = &self.0
            && let Some(fields) = UnicodeFault::of(exception)
        {
            fields.start.set(fault.start as isize);
            fields.end.set(fault.end as isize);
            fields.reason.set(Some(reason));
            return Ok(exception.clone());
        }
        let arguments = [name.into_value(vm), input()?, fault.start.into_value(vm), fault.end.into_value(vm), reason];
        Ok(self.0.insert(BaseException::instantiate(vm, class, &arguments)?.into()).clone())
    }
}

fn raised(vm: &Vm, exception: Value) -> Error {
    exception.into_ref().map_or_else(|_| vm.memory_error(), |exception| vm.raise(exception))
}

fn resume_position(vm: &Vm, position: isize, length: usize) -> PyResult<usize> {
    let position = if position < 0 { position + length as isize } else { position };
    let valid = usize::try_from(position).ok().filter(|&position| position <= length);
    valid.ok_or_else(|| error!(vm, IndexError, "position {position} from error handler out of bounds"))
}

impl Codec<'_> {
    /// The handler's replacement, and where it wants to go on.
    fn consult(&self, vm: &Vm, exception: &Value, is_decoding: bool) -> PyResult<(Value, isize)> {
        vm.poll()?;
        let result = vm.call_with(&lookup_error(vm, self.errors)?, &[exception])?;
        match result.downcast::<Tuple>().map(|pair| &pair[..]) {
            Some([replacement, position])
                if replacement.is_a::<Str>() || !is_decoding && replacement.is_a::<Bytes>() =>
            {
                Ok((replacement.clone(), vm.to_clamped_isize(position)?))
            }
            _ if is_decoding => raise!(vm, TypeError, "decoding error handler must return (str, int) tuple"),
            _ => raise!(vm, TypeError, "encoding error handler must return (str/bytes, int) tuple"),
        }
    }

    /// Decodes `input[position..]`, and says where the decoder stopped.
    pub fn decode(&self, vm: &Vm, input: &[u8], mut position: usize, run: &mut Decoder) -> PyResult<(Ref<Str>, usize)> {
        let (mut out, mut report) = (TextBuf::new(), Report::default());
        // A handler may put other input in the exception.
        let (length, mut substitute) = (input.len(), None::<Ref<Bytes>>);
        loop {
            let input = substitute.as_ref().map_or(input, |bytes| &bytes[..]);
            let fault = match run(input, position, &mut out)? {
                Ok(stop) => return Ok((Str::from_buf(vm, out)?, length.saturating_sub(input.len() - stop))),
                Err(fault) => fault,
            };
            let standard = Handler::from_name(self.errors.as_bytes());
            if let Some(resume) = standard.and_then(|handler| handler.decode(self.encoding, input, fault, &mut out)) {
                position = resume;
                continue;
            }
            let copy = || vm.new_bytes(input).map(Value::from);
            let exception = report.update(vm, UnicodeDecodeError::class(), self.name, fault, copy)?;
            let (replacement, resume) = self.consult(vm, &exception, true)?;
            out.push_text(replacement.as_text().unwrap_or_default());
            substitute = UnicodeFault::of(&exception)
                .map(|fields| fields.input(vm))
                .transpose()?
                .and_then(|input| input.into_ref().ok());
            position = resume_position(vm, resume, substitute.as_ref().map_or(0, |bytes| bytes.len()))?;
        }
    }

    /// Encodes `text` after what `out` already holds.
    pub fn encode(&self, vm: &Vm, text: &Str, mut out: TextBuf, run: &mut Encoder) -> PyResult<Ref<Bytes>> {
        let (mut position, mut report) = (0, Report::default());
        let unit_size = self.encoding.map_or(1, Encoding::unit_size);
        while let Err(mut fault) = run(text.text(), position, &mut out)? {
            let (refused, mut replacement) = (text.text().slice(fault.start..fault.end), TextBuf::new());
            match Handler::from_name(self.errors.as_bytes()) {
                Some(Handler::SurrogateEscape) if unit_size > 1 => {}
                Some(handler) if handler.writes_bytes() => {
                    fault.start += handler.encode(self.encoding, refused, &mut out)
                }
                Some(handler) if handler.encode(self.encoding, refused, &mut replacement) > 0 => {
                    if !replacement.overflowed() && run(replacement.as_text(), 0, &mut out)?.is_ok() {
                        fault.start = fault.end;
                    } else {
                        let exception =
                            report.update(vm, UnicodeEncodeError::class(), self.name, fault, || Ok(text.to_value()))?;
                        return Err(raised(vm, exception));
                    }
                }
                _ => {}
            }
            position = fault.start;
            if fault.start == fault.end {
                continue;
            }
            let exception = report.update(vm, UnicodeEncodeError::class(), self.name, fault, || Ok(text.to_value()))?;
            let (replacement, resume) = self.consult(vm, &exception, false)?;
            position = resume_position(vm, resume, text.len())?;
            let is_unicode = matches!(self.encoding, Some(Encoding::Utf8 | Encoding::Utf16(_) | Encoding::Utf32(_)));
            let units = replacement.as_text().unwrap_or_default();
            if replacement.is_a::<Bytes>() && units.len().is_multiple_of(unit_size) {
                out.push_text(units);
            } else if replacement.is_a::<Bytes>()
                || is_unicode && !units.is_ascii()
                || run(units, 0, &mut out)?.is_err()
            {
                return Err(raised(vm, exception));
            }
        }
        Bytes::from_buf(vm, out)
    }
}
