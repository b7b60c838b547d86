//! `SyntaxError`.

use crate::prelude::*;

/// Source code is not valid Python.
#[builtin(base = Exception, subclassable)]
pub struct SyntaxError {
    base: Exception,
    #[get_set("msg")]
    pub message: Field<Option<Value>>,
    #[get_set]
    pub filename: Field<Option<Value>>,
    #[get_set]
    pub lineno: Field<Option<Value>>,
    #[get_set]
    pub offset: Field<Option<Value>>,
    #[get_set]
    pub end_lineno: Field<Option<Value>>,
    #[get_set]
    pub end_offset: Field<Option<Value>>,
    #[get_set]
    pub text: Field<Option<Value>>,
    #[get_set]
    pub print_file_and_line: Field<Option<Value>>,
    #[get_set("_metadata")]
    pub metadata: Field<Option<Value>>,
}

/// Source code could become valid if it went on.
#[builtin(name = "_IncompleteInputError", base = SyntaxError, subclassable, bare)]
pub struct IncompleteInputError;

#[builtin]
impl SyntaxError {
    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        this.initialise(vm, this.class(), args)?;
        args.values().first().inspect(|&message| this.message.set(Some(message.clone())));
        let [_, location] = args.values() else { return Ok(()) };
        let location = vm.collect(location)?;
        match location.len() {
            given @ ..=3 => raise!(vm, TypeError, "function takes at least 4 arguments ({given} given)"),
            given @ 8.. => raise!(vm, TypeError, "function takes at most 7 arguments ({given} given)"),
            5 => raise!(vm, TypeError, "end_offset must be provided when end_lineno is provided"),
            _ => {}
        }
        let fields = [
            &this.filename,
            &this.lineno,
            &this.offset,
            &this.text,
            &this.end_lineno,
            &this.end_offset,
            &this.metadata,
        ];
        let mut location = location.into_iter();
        fields.into_iter().for_each(|field| field.set(location.next()));
        Ok(())
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let mut text = TextBuf::from(vm.str(&self.message.get().unwrap_or_default())?.text());
        let path = self.filename.get().and_then(|path| Some(path.downcast::<Str>()?.to_string()));
        let file = path.as_ref().and_then(|path| path.rsplit('/').next());
        let line = self.lineno.get().filter(Value::is_exactly::<Int>).map(|line| line.as_i64().unwrap_or(-1));
        text.push_str(&match (file, line) {
            (Some(file), Some(line)) => format!(" ({file}, line {line})"),
            (Some(file), None) => format!(" ({file})"),
            (None, Some(line)) => format!(" (line {line})"),
            (None, None) => String::new(),
        });
        Str::from_buf(vm, text)
    }
}
